#pragma once

#include "mirror/store/store.hpp"

namespace mirror::tool {

/// A signed index is served whole, so a later one may lack the packages that an earlier snapshot holds. Names
/// those of the snapshots in `slots`, as `scope` serves them.
void warn_of_unlisted(store::Store& store, const store::Scope& scope, const util::Strings& slots);

} // namespace mirror::tool
