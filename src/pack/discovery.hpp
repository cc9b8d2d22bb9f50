#pragma once

#include "context.hpp"
#include "file_getter.hpp"
#include "mirror/scan/tree.hpp"

// Finds further downloads in the repositories that were fetched.
namespace mirror::pack {

/// Presents `top` and its submodules as one tree. Their repositories must outlive it.
scan::Tree tree_of(const Checkout& top, const std::vector<Checkout>& checkouts);

/// Scans the checkouts whose entries ask for it, and the options' folders. Returns the downloads that are
/// still to be packed and that `named` does not list, and warns of those that cannot be resolved. `selected`
/// is the part of `named` that is being packed.
model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named, const model::Manifest& selected);

/// The Git LFS objects of the checkouts whose entries ask for them. Warns of other checkouts that use LFS.
std::vector<WantedFile> find_lfs_objects(Context& context, const std::vector<Checkout>& checkouts);

} // namespace mirror::pack
