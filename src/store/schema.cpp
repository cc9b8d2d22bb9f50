#include "schema.hpp"

#include "mirror/store/formats.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

// Each `record` is JSON, as in a bundle's index.json. The other columns exist to find it.
constexpr const char* k_index_schema = R"sql(
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    slot TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    package_key TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX files_by_snapshot ON files (snapshot);
CREATE INDEX files_by_package ON files (package_key);

CREATE TABLE file_keys (
    key TEXT NOT NULL,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    PRIMARY KEY (key, file)
) WITHOUT ROWID;
CREATE INDEX file_keys_by_file ON file_keys (file);

CREATE TABLE repositories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    record TEXT NOT NULL
);
CREATE INDEX repositories_by_snapshot ON repositories (snapshot);

CREATE TABLE repository_keys (
    key TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES repositories ON DELETE CASCADE,
    PRIMARY KEY (key, repository)
) WITHOUT ROWID;
CREATE INDEX repository_keys_by_repository ON repository_keys (repository);

PRAGMA user_version = 3;
)sql";

// Of misses.db, and of index.db, where an older mirror writes them.
constexpr const char* k_misses_table = R"sql(
CREATE TABLE misses (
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
)sql";

// `cost` is the room that a row's content takes, and `used` is when it was last served.
constexpr const char* k_cache_schema = R"sql(
CREATE TABLE entries (
    name TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    variant TEXT NOT NULL,
    status INTEGER NOT NULL,
    reason TEXT NOT NULL,
    headers TEXT NOT NULL,
    requested INTEGER NOT NULL,
    received INTEGER NOT NULL,
    redirected INTEGER NOT NULL,
    secure INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    package_key TEXT NOT NULL,
    package TEXT NOT NULL,
    cost INTEGER NOT NULL,
    used INTEGER NOT NULL,
    UNIQUE (url, variant)
);
CREATE INDEX entries_by_package ON entries (package_key);
CREATE INDEX entries_by_use ON entries (used, cost);

CREATE TABLE totals (entries INTEGER NOT NULL, cost INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
CREATE TRIGGER count_in AFTER INSERT ON entries
    BEGIN UPDATE totals SET entries = entries + 1, cost = cost + NEW.cost; END;
CREATE TRIGGER count_out AFTER DELETE ON entries
    BEGIN UPDATE totals SET entries = entries - 1, cost = cost - OLD.cost; END;
CREATE TABLE repositories (
    key TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    cost INTEGER NOT NULL,
    used INTEGER NOT NULL
);

PRAGMA user_version = 2;
)sql";

/// A higher number means corruption, rather than a newer version of mirror.
constexpr std::int64_t k_highest_likely_format = 255;

void prepare(Database& database, const std::string& schema, std::int64_t newest,
             const std::function<void()>& before_making) {
    if (database.format() == 0) {
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        if (database.format() == 0) { // Another process may have been quicker.
            before_making();
            database.run_script(schema);
        }
        transaction.commit();
    }
    const auto format = database.format();
    if (format < 1 || format > k_highest_likely_format) {
        database.throw_damaged(fmt::format("its format is given as {}", format));
    }
    if (format > newest) {
        throw util::Error(fmt::format("{} is in store format {}, and this mirror reads up to format {}",
                                      database.file().string(), format, newest),
                          "Use a newer mirror, or another store. If no newer one has used it, it is damaged: "
                          "move it away, and run `mirror check --repair`.");
    }
}

// The old formats knew only Python packages.

constexpr const char* k_package_key = "iif(project = '', '', 'pypi:' || project)";

/// As model::write_package writes it.
constexpr const char* k_package = R"sql(iif(project = '', '', json_object('python',
    json_object('project', project, 'filename', filename, 'requires_python', requires_python))))sql";

/// The old formats appended a missed package's target to its URL, as "#PYTHON,PLATFORM,own".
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

bool has_column(Database& database, std::string_view table, std::string_view column) {
    bool found = false;
    database.run("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", {table, column},
                 [&](const auto&) { found = true; });
    return found;
}

} // namespace

void prepare_index_schema(Database& database, const std::function<void()>& before_making) {
    prepare(database, std::string(k_misses_table) + k_index_schema, k_index_format, before_making);
}

void prepare_cache_schema(Database& database) {
    prepare(database, k_cache_schema, k_cache_format, [] {});
}

void prepare_misses_schema(Database& database) {
    prepare(database, fmt::format("{}PRAGMA user_version = {};", k_misses_table, k_misses_format),
            k_misses_format, [] {});
}

void migrate_index(Database& database) {
    if (database.format() < k_index_format) {
        database.run_script(fmt::format(k_index_migration, fmt::arg("package_key", k_package_key),
                                        fmt::arg("old_misses", k_old_misses)));
    }
}

void migrate_cache(Database& database) {
    if (database.format() < k_cache_format) {
        database.run_script(fmt::format(k_cache_migration, fmt::arg("package_key", k_package_key),
                                        fmt::arg("package", k_package)));
    }
}

void migrate_if_possible(Database& database, std::int64_t current_format, void (*migrate)(Database&),
                         const util::OnWarning& on_warning) {
    if (database.format() == current_format) {
        return;
    }
    try {
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        database.require_intact(Database::IntegrityCheck::quick);
        migrate(database);
        transaction.commit();
    } catch (const util::Error& error) {
        on_warning(error.about("the store stays in its older format for now"));
    }
}

void require_matching_format(Database& database, std::string_view table, std::int64_t current_format) {
    if (has_column(database, table, "package_key") != (database.format() == current_format)) {
        database.throw_damaged(fmt::format("its tables are not those of format {}", database.format()));
    }
}

std::string files_table(Database& database) {
    return database.format() >= k_index_format
               ? "files"
               : fmt::format("(SELECT *, {} AS package_key FROM files)", k_package_key);
}

std::string misses_table(Database& database) {
    // A repair reads this table too, when the format number may be what is damaged.
    return has_column(database, "misses", "ecosystem") ? "misses" : k_old_misses;
}

std::string entries_table(Database& database) {
    return database.format() >= k_cache_format
               ? "entries"
               : fmt::format("(SELECT rowid AS rowid, *, {} AS package_key, {} AS package FROM entries)",
                             k_package_key, k_package);
}

} // namespace mirror::store
