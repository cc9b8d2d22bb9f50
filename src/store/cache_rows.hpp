#pragma once

#include "mirror/store/cache_database.hpp"
#include "mirror/store/cache_entry.hpp"

// A cache entry as a row of cache.db.

namespace mirror::store {

constexpr const char* k_entry_columns = "name, url, variant, status, reason, headers, requested, received, "
                                        "redirected, secure, sha256, size, package";
constexpr int k_entry_column_count = 13;

/// `row` has those columns.
CacheEntry read_entry(const Database& database, const Database::Row& row);
void insert_entry(CacheDatabase& database, const CacheEntry& entry, std::uint64_t cost, std::int64_t used);
/// The room that it takes.
std::uint64_t cost_of(const CacheEntry& entry);

} // namespace mirror::store
