#pragma once

#include "mirror/store/database.hpp"

namespace mirror::store {

/// Creates the tables in an empty database. Throws if the database has an unknown format. `before_making`
/// runs inside the transaction that creates them, and may throw to prevent it.
void prepare_index_schema(Database& database, const std::function<void()>& before_making);
/// The same, for the other databases.
void prepare_cache_schema(Database& database);
void prepare_misses_schema(Database& database);

// Migrations bring index.db of format 1 or 2, and cache.db of format 1, to the current formats.

/// Each needs a write transaction, and does nothing to a database that is up to date.
void migrate_index(Database& database);
void migrate_cache(Database& database);

/// Runs one of those in a transaction of its own. A store that is full, read-only or damaged must still open,
/// so such a failure is only a warning. The database is then read through the functions below, and migrated
/// by the next change that needs it.
void migrate_if_possible(Database& database, std::int64_t current_format, void (*migrate)(Database&),
                         const util::OnWarning& on_warning);

/// Throws DamagedDatabase if the format number does not fit `table`, which is "files" or "entries".
void require_matching_format(Database& database, std::string_view table, std::int64_t current_format);

/// What to put after FROM to get a table in its current form: its name, or a subquery over the old form.
std::string files_table(Database& database);
std::string misses_table(Database& database);
std::string entries_table(Database& database);

} // namespace mirror::store
