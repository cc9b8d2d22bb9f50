#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

struct Imported {
    std::vector<model::Snapshot> snapshots;
    std::vector<store::Clash> clashes;
};

/// Adds every bundle under its snapshot's name, or none of them.
Imported import_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress);

/// Makes an import's checks without a store. For a delta's thin packs, it checks only the SHA-256.
void verify(Reader& reader, util::Progress& progress);

using OnRepository = std::function<void(git::Repository&, const model::Repository&)>;
/// As above, and passes each repository that needs no base to `on_repository`, once it is checked.
void verify(Reader& reader, util::Progress& progress, const OnRepository& on_repository);

// Bundles that `mirror run` serves without importing them.

/// Puts each bundle in a slot of its own unless it is there already, all or none, and returns the slots. The
/// caller holds the store's lock on unpacked bundles.
util::Strings unpack(store::Store& store, const util::Strings& paths, const Trust& trust,
                     util::Progress& progress);

/// Unpacks a bundle again if one of its git packs is damaged or a file is missing. Returns true if it did.
bool mend_unpacked(store::Store& store, const util::Path& path, const Trust& trust, util::Progress& progress);

} // namespace mirror::bundle
