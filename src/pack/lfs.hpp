#pragma once

#include "checkout.hpp"
#include "file_getter.hpp"

namespace mirror::pack {

/// The Git LFS objects of the checkouts whose entries ask for them. Warns of others that have some.
std::vector<WantedFile> find_lfs_objects(Context& context, const std::vector<Checkout>& checkouts);

} // namespace mirror::pack
