#pragma once

#include "mirror/util/text.hpp"

// Text that may be partly unknown. A part that only running the code could tell is a "hole": a name between
// control characters. It survives concatenation, and is shown as in https://<HOST>/a.zip.

namespace mirror::scan {

std::string hole(std::string_view name);
/// A parameter of a function that is read without a caller. It is not reported, since the callers are.
std::string parameter_hole(std::string_view name);
/// A variable that a default build leaves unset. It tests as empty, but is no known part of a URL.
std::string unset_hole(std::string_view name);
/// A value computed from `source`. It is a parameter hole if `source` starts with one, and unset if that is.
std::string derived_hole(std::string_view source, std::string_view name);
/// A value with too many alternatives to follow. Unlike other holes, it hides what the source states.
std::string overflow_hole(std::string_view name);

/// True if that many copies of `piece` would take too much memory.
bool is_too_long(std::size_t copies, std::string_view piece);
/// These return a hole if the result could be too long.
std::string join_or_hole(const util::Strings& parts, std::string_view separator);
std::string replace_or_hole(std::string_view text, std::string_view from, std::string_view to);

bool is_known(std::string_view text);
bool starts_with_hole(std::string_view text);
bool starts_with_parameter(std::string_view text);
bool has_overflow(std::string_view text);
/// True if the text is an unset hole and nothing else.
bool is_unset(std::string_view text);
/// Removes the unset holes, and adds their names to `names`.
std::string without_unset(std::string_view text, util::Strings* names = nullptr);
/// The hole that the text starts with; empty if there is none.
std::string_view leading_hole(std::string_view text);

/// What follows the last hole; all of the text if it has none.
std::string_view after_last_hole(std::string_view text);
/// The text with each hole as <name>.
std::string shown(std::string_view text);
/// True if filling the holes of `text` could give `known`.
bool could_be(std::string_view text, const std::string& known);

// Recognising URLs, files and checksums in text that may have holes.

/// True if the text contains any of the lower-case `parts`, ignoring case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> parts);
std::string last_segment(std::string_view path);
/// Drops a leading hole from a path. It is usually the script's own folder, as in "$(dirname $0)/lib.sh".
std::string without_own_folder(const std::string& path);

bool looks_like_url(std::string_view text);
/// True if the URL's last segment has an extension, and not that of a page or a repository.
bool names_file(std::string_view url);
bool names_archive(std::string_view url);
/// Appends a hole to each URL that ends in a slash, since its file name is missing.
util::Strings as_file_urls(util::Strings urls);

/// The algorithm whose digests look like `text`; empty if there is none.
std::string algorithm_of(std::string_view text);
/// The hex digest in HEX, ALGORITHM:HEX, ALGORITHM=HEX or Bazel's ALGORITHM-BASE64. Other text is unchanged.
std::string digest_in(const std::string& text);
bool is_checksum(const std::string& text);
/// A SHA-1 may be a commit id, unless `url` is an archive's and does not contain it.
bool may_be_commit(const std::string& checksum, std::string_view url);

} // namespace mirror::scan
