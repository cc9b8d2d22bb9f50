#pragma once

#include "mirror/bundle/signature.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

// Bundles that `mirror run` serves without importing them.

namespace mirror::bundle {

/// Puts each bundle in a slot of its own unless it is there already, all or none, and returns the slots. The
/// caller holds the store's lock on unpacked bundles.
util::Strings unpack(store::Store& store, const util::Strings& paths, const Trust& trust,
                     util::Progress& progress);

/// Unpacks a bundle again if one of its git packs is damaged or a file is missing. Returns true if it did.
bool mend_unpacked(store::Store& store, const util::Path& path, const Trust& trust, util::Progress& progress);

} // namespace mirror::bundle
