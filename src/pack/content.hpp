#pragma once

#include "mirror/net/upstream/blocking_client.hpp"

// Deciding whether fetched bytes are the file that was asked for.

namespace mirror::pack {

/// The archive extension in the first of the file's names that has one: its URLs, then the server's names for
/// it.
std::string claimed_extension(std::vector<util::Url> urls, const upstream::Downloaded& downloaded);

/// Returns the file's SHA-256. Throws an Error with both values unless it matches every pin.
std::string check_pins(const util::Path& file, const util::Digests& pins);

/// Undoes a Content-Encoding in `file` where it should be undone. Returns the file's
/// SHA-256. Throws for a mismatch with a pin, and for a web page in the place of an archive.
std::string accept_download(const util::Path& file, const std::string& extension, const util::Digests& pins,
                            const http::Headers& headers);

} // namespace mirror::pack
