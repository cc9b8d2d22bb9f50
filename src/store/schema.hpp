#pragma once

#include "mirror/store/database.hpp"

namespace mirror::store {

/// Makes the tables in an empty database. Throws if it is of a format that this program does not know.
/// `before_making` may throw, while no other process can be making them.
void prepare_schema(Database& database, const std::function<void()>& before_making);
/// The same, for the cache's database.
void prepare_cache_schema(Database& database);

} // namespace mirror::store
