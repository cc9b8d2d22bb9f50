#pragma once

#include "mirror/bundle/destination.hpp"
#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/bundle/programs.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/store.hpp"

namespace mirror::bundle {

struct ExportOptions {
    /// What to leave out.
    Inventory since;
    std::optional<SigningKey> key;
    std::vector<FoundProgram> programs;
    std::uint64_t largest_index = k_largest_index;
};

/// Streams a snapshot as a bundle, checking each byte on its way. Returns its index. The caller commits.
Index export_snapshot(store::Store& store, const model::Snapshot& snapshot, store::ContentSource& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress);

} // namespace mirror::bundle
