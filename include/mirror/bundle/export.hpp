#pragma once

#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

/// Where a snapshot's bytes lie.
struct Content {
    std::function<util::Path(const snapshot::File&)> file;
    /// The folder of git objects.
    std::function<util::Path(const snapshot::Repository&)> objects;

    /// For the snapshots that a store holds.
    static Content in(const store::Layout& layout);
};

/// Streams a snapshot as a bundle, checking each byte on its way. Returns its size.
std::uint64_t export_snapshot(const store::Layout& layout, const snapshot::Snapshot& snapshot,
                              const Content& content, const util::Sink& output, util::Progress& progress);

} // namespace mirror::bundle
