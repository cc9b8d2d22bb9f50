#pragma once

#include "mirror/store/cache.hpp"

// A repository that upstream has stopped giving to all comers is not given to them from the cache either. Its
// copy stays, in case upstream relents.

namespace mirror::store {

bool is_withdrawn(const CachedRepository& repository);
void set_withdrawn(const CachedRepository& repository, bool withdrawn);

} // namespace mirror::store
