#pragma once

#include "mirror/bundle/destination.hpp"
#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/bundle/programs.hpp"
#include "mirror/bundle/signature.hpp"

namespace mirror::bundle {

/// Where a snapshot's bytes lie.
struct Content {
    std::function<util::Path(const model::File&)> file;
    /// The folder of git objects.
    std::function<util::Path(const model::Repository&)> objects;

    /// For the snapshots that a store holds.
    static Content in(const store::Layout& layout);
};

struct ExportOptions {
    /// What to leave out.
    Inventory since;
    std::optional<SigningKey> key;
    std::vector<FoundProgram> programs;
    std::uint64_t largest_index = k_largest_index;
};

/// Streams a snapshot as a bundle, checking each byte on its way. Returns its index. The caller commits.
Index export_snapshot(const store::Layout& layout, const model::Snapshot& snapshot, const Content& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress);

} // namespace mirror::bundle
