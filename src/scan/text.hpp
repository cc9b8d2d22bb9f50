#pragma once

#include "holes.hpp"

// What a text shows of being a URL, a file or a checksum. It may have holes.

namespace mirror::scan {

/// True if the text has one of the parts, in either case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> parts);
std::string last_segment(std::string_view path);

bool looks_like_url(std::string_view text);
/// True if the URL's last segment has an extension, and not that of a page or a repository.
bool names_file(std::string_view url);
bool names_archive(std::string_view url);
/// A URL that ends in a slash is only the start of a file's, so it gets a hole for the rest.
util::Strings as_file_urls(util::Strings urls);

/// The algorithm whose digests look like `text`; empty if there is none.
std::string algorithm_of(std::string_view text);
/// Takes HEX, ALGORITHM:HEX, ALGORITHM=HEX and Bazel's ALGORITHM-BASE64. Anything else stays as it is.
std::string digest_in(const std::string& text);
bool is_checksum(const std::string& text);
/// A SHA-1 that no name vouches for may be a commit id, unless it stands beside an archive that it does not
/// name.
bool may_be_commit(const std::string& checksum, std::string_view url);

} // namespace mirror::scan
