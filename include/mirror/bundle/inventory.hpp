#pragma once

#include "mirror/git/delta.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

/// The newest format of an inventory file that this program reads.
constexpr std::uint64_t k_inventory_format = 1;

/// What the other side of the gap holds, and a delta can leave out.
struct Inventory {
    std::set<std::string> snapshots;
    /// By SHA-256.
    std::set<std::string> files;
    /// The files that a salvage kept only in part, by SHA-256, and the ranges that each lacks, in order.
    std::map<std::string, std::vector<util::ByteRange>> partial;
    /// By key.
    std::map<std::string, git::PeerObjects> repositories;

    /// Adds what an inventory file lists, or what a store holds once it has imported a bundle.
    void read(const util::Path& path, util::Progress& progress);
};

/// Lists what the store's snapshots and salvages hold. Damaged content is left out, so that the next delta
/// repairs it. So are the cache and bundles that were only run, since they may be gone by then.
Inventory take_inventory(store::Store& store, util::Progress& progress);

std::string serialize(const Inventory& inventory);

} // namespace mirror::bundle
