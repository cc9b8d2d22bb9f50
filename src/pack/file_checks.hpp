#pragma once

#include "file_getter.hpp"
#include "mirror/net/upstream/blocking_client.hpp"

namespace mirror::pack {

/// Throws unless the file matches every pin and passes any check. It is hashed unless `known` is given.
util::ChunkDigests verify_file(const util::FileSlice& file, const WantedFile& wanted,
                               std::optional<util::FileDigests> known = {});

/// Throws unless a file's digests are those of the entry's pins.
void require_pins(const util::Digests& digests, const WantedFile& wanted);

/// Removes any encoding that the server added, and verifies the file. Also throws if it has no pin and cannot
/// be what was asked for.
util::ChunkDigests accept_download(const util::Path& file, const upstream::Downloaded& downloaded,
                                   const WantedFile& wanted, util::Progress& progress);

} // namespace mirror::pack
