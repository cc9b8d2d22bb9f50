#pragma once

#include "context.hpp"
#include "file_getter.hpp"

// Finds further downloads in the repositories that were fetched.
namespace mirror::pack {

/// Scans the checkouts whose entries ask for it. Returns the downloads that `named` does not list, and warns
/// of those that cannot be resolved.
model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named);

/// The Git LFS objects of the checkouts whose entries ask for them. Warns of other checkouts that use LFS.
std::vector<WantedFile> find_lfs_objects(Context& context, const std::vector<Checkout>& checkouts);

} // namespace mirror::pack
