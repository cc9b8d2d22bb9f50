#include "migrations.hpp"

#include "mirror/store/formats.hpp"

#include <fmt/core.h>

namespace mirror::store {

namespace {

// The old formats knew only Python packages.

constexpr const char* k_package_key = "iif(project = '', '', 'pypi:' || project)";

/// As model::write_package writes it.
constexpr const char* k_package = R"sql(iif(project = '', '', json_object('python',
    json_object('project', project, 'filename', filename, 'requires_python', requires_python))))sql";

/// What a package was wanted for followed its URL, as "#PYTHON,PLATFORM,own".
constexpr const char* k_old_misses = R"sql((
SELECT rowid, kind, substr(url, 1, instr(url || '#', '#') - 1) AS url, detail, count, client, last_seen,
       iif(kind = 'package', 'pypi', '') AS ecosystem,
       substr(target, 1, instr(target, ',') - 1) AS runtime,
       substr(rest, 1, instr(rest, ',') - 1) AS platform,
       rest LIKE '%,own' AS own_index
FROM (SELECT *, substr(target, instr(target, ',') + 1) AS rest
      FROM (SELECT rowid AS rowid, *, substr(url, instr(url || '#', '#') + 1) AS target FROM misses))))sql";

constexpr const char* k_index_migration = R"sql(
DROP INDEX files_by_project;
UPDATE files SET project = {package_key} WHERE project != '';
ALTER TABLE files RENAME COLUMN project TO package_key;
CREATE INDEX files_by_package ON files (package_key);
CREATE TABLE new_misses (
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    detail TEXT NOT NULL,
    count INTEGER NOT NULL,
    client TEXT NOT NULL,
    last_seen TEXT NOT NULL,
    ecosystem TEXT NOT NULL,
    runtime TEXT NOT NULL,
    platform TEXT NOT NULL,
    own_index INTEGER NOT NULL,
    PRIMARY KEY (kind, url, detail, ecosystem, runtime, platform, own_index)
);
INSERT OR IGNORE INTO new_misses
    SELECT kind, url, detail, count, client, last_seen, ecosystem, runtime, platform, own_index
    FROM {old_misses} ORDER BY rowid;
DROP TABLE misses;
ALTER TABLE new_misses RENAME TO misses;
PRAGMA user_version = 3;
)sql";

constexpr const char* k_cache_migration = R"sql(
DROP INDEX entries_by_project;
UPDATE entries SET filename = {package}, project = {package_key} WHERE project != '';
ALTER TABLE entries RENAME COLUMN project TO package_key;
ALTER TABLE entries RENAME COLUMN filename TO package;
ALTER TABLE entries DROP COLUMN requires_python;
CREATE INDEX entries_by_package ON entries (package_key);
PRAGMA user_version = 2;
)sql";

} // namespace

void migrate_index(Database& database) {
    if (database.format() < k_index_format) {
        database.run_script(fmt::format(k_index_migration, fmt::arg("package_key", k_package_key),
                                        fmt::arg("old_misses", k_old_misses))
                                .c_str());
    }
}

void migrate_cache(Database& database) {
    if (database.format() < k_cache_format) {
        database.run_script(fmt::format(k_cache_migration, fmt::arg("package_key", k_package_key),
                                        fmt::arg("package", k_package))
                                .c_str());
    }
}

void migrate_if_possible(Database& database, std::int64_t present_format, void (*migrate)(Database&),
                         const util::OnWarning& on_warning) {
    if (database.format() == present_format) {
        return;
    }
    try {
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        database.require_intact(Database::Scrutiny::pages);
        migrate(database);
        transaction.commit();
    } catch (const util::Error& error) {

        on_warning(error.about("the store stays in its older format for now"));
    }
}

std::string files_table(Database& database) {
    return database.format() >= k_index_format
               ? "files"
               : fmt::format("(SELECT *, {} AS package_key FROM files)", k_package_key);
}

std::string misses_table(Database& database) {
    return database.format() >= k_index_format ? "misses" : k_old_misses;
}

std::string entries_table(Database& database) {
    return database.format() >= k_cache_format
               ? "entries"
               : fmt::format("(SELECT rowid AS rowid, *, {} AS package_key, {} AS package FROM entries)",
                             k_package_key, k_package);
}

} // namespace mirror::store
