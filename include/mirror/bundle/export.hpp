#pragma once

#include "mirror/bundle/destination.hpp"
#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/store.hpp"

namespace mirror::bundle {

/// A program to put in a bundle. It is held open, so that an upgrade during a long pack does not change it.
struct FoundProgram {
    Program program;
    util::FileSlice content;
};

/// Finds a static program for each Linux platform in `platforms`, or else for this machine. If `platforms` is
/// empty, any programs found for other machines are added. If one is missing, the Error says where it looked.
std::vector<FoundProgram> find_programs(const util::Strings& platforms);
/// Those that there are, for any machine. Only this machine's has the plain name.
std::vector<FoundProgram> available_programs();

struct ExportOptions {
    /// What to leave out.
    Inventory since;
    std::optional<SigningKey> key;
    std::vector<FoundProgram> programs;
    /// The store is a temporary one, whose content is deleted as it is written, to make room.
    bool consumes_store = false;
    std::uint64_t largest_index = k_largest_index;
};

/// Writes a snapshot as a bundle, verifying its content on the way. The caller commits `destination`.
Index export_snapshot(store::Store& store, model::Snapshot snapshot, store::ContentSource& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress);

} // namespace mirror::bundle
