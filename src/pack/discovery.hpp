#pragma once

#include "checkout.hpp"
#include "context.hpp"

namespace mirror::pack {

/// Scans the checkouts whose entries ask for it. Returns what they download beyond what `named` names, and
/// warns of what cannot be resolved.
model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named);

} // namespace mirror::pack
