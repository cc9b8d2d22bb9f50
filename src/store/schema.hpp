#pragma once

#include "mirror/store/database.hpp"

namespace mirror::store {

/// Makes the tables in an empty database. Throws if it is of a format that this program does not know.
void prepare_schema(Database& database, const util::Path& file);
/// The same, for the cache's database.
void prepare_cache_schema(Database& database, const util::Path& file);

/// Raises the index to format 2, which a mirror that would misread recorded replies refuses.
void allow_replays(Database& database);

} // namespace mirror::store
