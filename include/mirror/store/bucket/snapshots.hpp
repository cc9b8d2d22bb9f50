#pragma once

#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/insertion.hpp"

#include <set>

namespace mirror::bucket {

/// An import adds mounted bundles, and a push adds a store's own snapshots.
enum class AddedBy { bundle_import, push };

/// Adds snapshots to the bucket under their names, each wholly or not at all. `source` has their content, and
/// each addition's slot is its place there. The replica's snapshots must be up to date. Returns what the
/// additions override in other snapshots.
std::vector<store::Clash> add_snapshots(const Replica& replica, store::Store& source,
                                        const std::vector<store::Addition>& additions, AddedBy added_by,
                                        store::OnPinnedClash policy, util::Progress& progress);

/// Throws, and removes none, if the bucket lacks one of them.
void remove_snapshots(const Replica& replica, const util::Strings& names);

/// Adds some of the replica's snapshots to another store, as imports with --replace would.
std::vector<store::Clash> pull_snapshots(const Replica& replica,
                                         const std::vector<store::Addition>& additions, store::Store& target,
                                         util::Progress& progress);

enum class SmallFiles { check, keep };
/// Reads many at once, for a command that would otherwise wait for each in turn. It keeps only as many as
/// there is room to spare for, and skips the SHA-256s that are `unwanted`.
void read_small_files(const Replica& replica, const model::Snapshot& snapshot, SmallFiles what,
                      const std::set<std::string>& unwanted = {});

} // namespace mirror::bucket
