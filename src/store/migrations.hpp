#pragma once

#include "mirror/store/database.hpp"

namespace mirror::store {

// Brings index.db of format 1 or 2, and cache.db of format 1, to the present formats.

/// Each needs a write transaction, and does nothing to a database that is up to date.
void migrate_index(Database& database);
void migrate_cache(Database& database);

/// Runs one of those in a transaction of its own. A store that is full, read-only or damaged must still open,
/// so such a failure is only a warning. The database is then read through the functions below, and migrated
/// by the next change that needs it.
void migrate_if_possible(Database& database, std::int64_t present_format, void (*migrate)(Database&),
                         const util::OnWarning& on_warning);

/// What to select from for a table in its present form: its name, or a query over the old form.
std::string files_table(Database& database);
std::string misses_table(Database& database);
std::string entries_table(Database& database);

} // namespace mirror::store
