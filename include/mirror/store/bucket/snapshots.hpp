#pragma once

#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/insertion.hpp"

namespace mirror::bucket {

/// Adds snapshots to the bucket under their names, each wholly or not at all. `source` has their content, and
/// each addition's slot is its place there. The replica's snapshots must be up to date. Returns what the
/// additions override in other snapshots.
std::vector<store::Clash> add_snapshots(const Replica& replica, store::Store& source,
                                        const std::vector<store::Addition>& additions,
                                        store::OnPinnedClash policy, util::Progress& progress);

/// Throws, and removes none, if the bucket lacks one of them.
void remove_snapshots(const Replica& replica, const util::Strings& names);

/// Adds one of the replica's snapshots to another store, as an import would.
std::vector<store::Clash> pull_snapshot(const Replica& replica, const model::Snapshot& snapshot,
                                        store::Store& target, store::OnPinnedClash policy,
                                        util::Progress& progress);

} // namespace mirror::bucket
