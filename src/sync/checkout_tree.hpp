#pragma once

#include "checkout.hpp"
#include "mirror/discover/tree.hpp"

namespace mirror::sync {

/// A commit with its submodules, as one tree. It reads from their repositories, which must outlive it.
discover::Tree tree_of(const std::vector<const Checkout*>& parts);

} // namespace mirror::sync
