#pragma once

#include "checkout.hpp"
#include "mirror/scan/tree.hpp"

namespace mirror::pack {

/// A commit with its submodules, as one tree. It reads from their repositories, which must outlive it.
scan::Tree tree_of(const std::vector<const Checkout*>& parts);

} // namespace mirror::pack
