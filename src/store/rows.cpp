#include "rows.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/repository_url.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::store {

Slots slots_in(Database& database) {
    Slots slots;
    database.run("SELECT id, slot FROM snapshots", {},
                 [&](const auto& row) { slots[row.number(0)] = row.text(1); });
    return slots;
}

std::int64_t last_snapshot_id(Database& database) {
    return database.select_number("SELECT seq FROM sqlite_sequence WHERE name = 'snapshots'");
}

void read_rows(Database& database, std::int64_t snapshot, const OnRecord& on_record, Search search) {
    bool is_found = false;
    database.run("SELECT slot, record FROM snapshots WHERE id = ?", {snapshot}, [&](const auto& row) {
        is_found = true;
        on_record("slot", row.text(0));
        on_record("summary", row.text(1));
    });
    if (!is_found) {
        database.throw_damaged("it lists a snapshot that it does not have");
    }
    for (const auto& table : {std::pair("files", "file"), std::pair("repositories", "repository")}) {
        const auto sql = fmt::format("SELECT record FROM {} {} WHERE snapshot = ? ORDER BY id", table.first,
                                     search == Search::by_key ? "" : "NOT INDEXED");
        database.run(sql.c_str(), {snapshot}, [&](const auto& row) { on_record(table.second, row.text(0)); });
    }
}

void insert_row(Database& database, std::int64_t snapshot, const model::File& file, std::string_view record) {
    database.run("INSERT INTO files (snapshot, package_key, record) VALUES (?, ?, ?)",
                 {snapshot, file.package ? file.package->key() : std::string(), record});
    const auto id = database.last_inserted_id();
    for (const auto& url : file.urls) {
        database.run("INSERT OR IGNORE INTO file_keys VALUES (?, ?)",
                     {address::file_key(util::Url::parse(url).value()), id});
    }
}

void insert_row(Database& database, std::int64_t snapshot, const model::Repository& repository,
                std::string_view record) {
    database.run("INSERT INTO repositories (snapshot, record) VALUES (?, ?)", {snapshot, record});
    const auto id = database.last_inserted_id();
    for (const auto& url : repository.urls) {
        database.run("INSERT OR IGNORE INTO repository_keys VALUES (?, ?)",
                     {address::RepositoryUrl::parse(url).value().key(), id});
    }
}

void for_each_miss(Database& database, const std::function<void(const model::Miss&)>& visit) {
    const auto sql = fmt::format("SELECT kind, url, detail, count, client, last_seen, ecosystem, runtime, "
                                 "platform, own_index FROM {} ORDER BY rowid",
                                 misses_table(database));
    database.run(sql.c_str(), {}, [&](const auto& row) {
        visit({row.text(0), row.text(1), row.text(2), row.number(3), row.text(4), row.text(5), row.text(6),
               row.text(7), row.text(8), row.number(9) != 0});
    });
}

void write_miss(Database& database, const model::Miss& miss) {
    database.run("INSERT INTO misses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = "
                 "count + excluded.count, client = excluded.client, last_seen = excluded.last_seen",
                 {miss.kind, miss.url, miss.detail, miss.count, miss.client, miss.last_seen, miss.ecosystem,
                  miss.runtime, miss.platform, miss.own_index ? 1 : 0});
}

} // namespace mirror::store
