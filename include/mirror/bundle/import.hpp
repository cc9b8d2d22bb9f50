#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/insertion.hpp"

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

} // namespace mirror::bundle
