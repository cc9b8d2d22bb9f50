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

/// Makes every check that an import would, with no store. Of a delta's thin packs, that is their SHA-256
/// alone.
void verify(Reader& reader, util::Progress& progress);

} // namespace mirror::bundle
