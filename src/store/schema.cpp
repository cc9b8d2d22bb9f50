#include "schema.hpp"

#include "mirror/store/formats.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

// Each `record` is JSON, as in a bundle's index.json. The other columns exist to find it.
constexpr const char* k_schema = R"sql(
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
PRAGMA user_version = 3;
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

/// A number beyond this is rot, and not the work of a newer mirror.
constexpr std::int64_t k_highest_likely_format = 255;

void prepare(Database& database, const char* schema, std::int64_t newest,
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

} // namespace

void prepare_schema(Database& database, const std::function<void()>& before_making) {
    prepare(database, k_schema, k_index_format, before_making);
}

void prepare_cache_schema(Database& database) {
    prepare(database, k_cache_schema, k_cache_format, [] {});
}

} // namespace mirror::store
