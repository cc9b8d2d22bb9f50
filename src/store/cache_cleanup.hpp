#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// Empties the cache without reading cache.db, which is set aside.
void reset_cache(Store& store);

/// Visits what a crash left in the cache and no row names, at a moment when it cannot be something in the
/// making.
void for_each_cache_leftover(Store& store, const std::function<void(const util::Path&)>& visit);

} // namespace mirror::store
