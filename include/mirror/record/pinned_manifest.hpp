#pragma once

#include "mirror/manifest/manifest.hpp"
#include "mirror/snapshot/snapshot.hpp"

namespace mirror::record {

/// The manifest that packs a recording's content again. A redirect becomes a mirror of where it leads, errors
/// are left out, and so are Python index pages, since packed packages make their own.
manifest::Manifest pinned_manifest(const snapshot::Snapshot& recorded);

} // namespace mirror::record
