#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/store/store.hpp"

namespace mirror::bundle {

struct Imported {
    std::vector<model::Snapshot> snapshots;
    std::vector<store::Clash> clashes;
    /// The snapshots that had their names before.
    std::map<std::string, std::optional<model::Snapshot>> replaced{};
};

/// Adds every bundle under its snapshot's name, or none of them. It goes on from what a killed import copied,
/// or a salvage kept.
Imported import_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress);

/// The same into a bucket, straight from where the bundles lie. A kill may leave some of them added.
Imported import_bundles(const bucket::Replica& replica, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress);

/// A file or a repository of a damaged bundle that could not be had whole.
struct Loss {
    std::string url;
    std::string problem;
    /// How much of it is still wanted.
    std::uint64_t bytes = 0;
};

struct Salvaged {
    std::string bundle;
    /// The name of the snapshot.
    std::string name;
    /// What is wrong with the bundle, if no loss says so.
    std::string problem;
    /// How many of them the store now has whole.
    std::size_t files = 0;
    std::size_t repositories = 0;
    std::vector<Loss> losses;
    /// The store now has all of its content.
    bool is_complete = false;
};

/// Keeps what is intact of each damaged bundle, in the slot for its salvage. The other bundles are imported.
std::vector<Salvaged> salvage_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                                      store::OnPinnedClash policy, Imported& imported,
                                      util::Progress& progress);

} // namespace mirror::bundle
