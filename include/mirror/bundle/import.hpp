#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/insertion.hpp"

namespace mirror::bundle {

struct Imported {
    std::vector<snapshot::Snapshot> snapshots;
    std::vector<store::Clash> clashes;
};

/// Adds every bundle under its snapshot's name, or none of them.
Imported import_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress);

/// Puts each bundle in a slot of its own unless it is there already, all or none, and returns the slots. The
/// caller holds the store's lock on unpacked bundles.
util::Strings unpack(store::Store& store, const util::Strings& paths, const Trust& trust,
                     util::Progress& progress);

/// Reads the git objects of an unpacked bundle whole, and unpacks it again if they are damaged or a file has
/// gone. Says whether it did.
bool mend_unpacked(store::Store& store, const util::Path& path, const Trust& trust, util::Progress& progress);

/// Makes every check that an import would, with no store. Of a delta's thin packs, that is their SHA-256
/// alone.
void verify(Reader& reader, util::Progress& progress);

} // namespace mirror::bundle
