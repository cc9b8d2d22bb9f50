#pragma once

#include "context.hpp"
#include "mirror/address/forge.hpp"

namespace mirror::sync {

/// Makes a forge's archive from its repository, the way that the forge did, and writes it to `file`. Throws
/// unless the result matches the entry's pins.
void rebuild_archive(Context& context, const address::ForgeArchive& archive,
                     const manifest::FileEntry& wanted, const util::Path& file,
                     snapshot::Provenance& provenance);

} // namespace mirror::sync
