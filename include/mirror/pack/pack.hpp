#pragma once

#include "mirror/ecosystems/profile.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::pack {

struct PackOptions {
    model::Selection selection;
    ecosystems::Profile target;
    /// These win over the manifest's own.
    address::Rewrites rewrites;
    /// How many downloads may run at once; 0 leaves it to the pack.
    std::size_t jobs = 0;
    bool shallow = false;
    /// Scan every repository, not only those whose entries say so.
    bool scan = false;
    /// The same, for only what a build reaches.
    bool scan_build = false;
    /// Source trees on this machine, to scan for what their builds reach.
    std::vector<util::Path> folders;
    /// Record a failure as an omission, and go on.
    bool keep_going = false;
    /// Called before files of known sizes are fetched, with the room that they still need in the store and
    /// their size in all. It throws to refuse them.
    std::function<void(std::uint64_t needed, std::uint64_t total)> require_space = [](auto, auto) {};
};

/// Fetches what the manifest names, and commits it to the store as a snapshot of the manifest's name.
/// If it throws, no snapshot has changed, and what was downloaded is kept for the next attempt.
model::Snapshot make_snapshot(store::Store& store, model::Manifest whole, const PackOptions& options,
                              util::Progress& progress);

} // namespace mirror::pack
