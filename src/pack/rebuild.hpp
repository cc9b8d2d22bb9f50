#pragma once

#include "context.hpp"
#include "mirror/address/forge.hpp"

namespace mirror::pack {

/// Makes a forge's archive from its repository, the way that the forge did, and writes it to `file`. Throws
/// unless the result matches the entry's pins.
void rebuild_archive(Context& context, const address::ForgeArchive& archive, const model::FileEntry& wanted,
                     const util::Path& file, model::Provenance& provenance);

} // namespace mirror::pack
