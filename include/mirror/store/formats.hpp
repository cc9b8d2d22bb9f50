#pragma once

#include <cstdint>

namespace mirror::store {

/// The newest formats that this program reads, of index.db and of cache.db.
constexpr std::int64_t k_index_format = 3;
constexpr std::int64_t k_cache_format = 2;

} // namespace mirror::store
