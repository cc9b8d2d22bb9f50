#pragma once

#include <cstdint>

namespace mirror::store {

/// The newest formats that this program reads, of index.db, cache.db, misses.db and a bucket.
constexpr std::int64_t k_index_format = 3;
constexpr std::int64_t k_cache_format = 2;
constexpr std::int64_t k_misses_format = 1;
constexpr std::uint64_t k_bucket_format = 1;

} // namespace mirror::store
