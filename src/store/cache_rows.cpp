#include "cache_rows.hpp"

#include "layout.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "rows.hpp"

#include <fmt/core.h>

namespace mirror::store {

CacheEntry read_entry(const Database& database, const Database::Row& row) {
    CacheEntry entry;
    entry.name = row.text(0);
    entry.url = row.text(1);
    entry.variant = row.text(2);
    entry.status = static_cast<int>(row.number(3));
    entry.reason = row.text(4);
    entry.headers = http::Headers::parse(row.text(5));
    entry.requested = row.number(6);
    entry.received = row.number(7);
    entry.is_redirected = row.number(8) != 0;
    entry.secure = row.number(9) != 0;
    entry.sha256 = row.text(10);
    entry.size = row.size(11);
    if (const auto package = row.text(12); !package.empty()) {
        entry.package = decode_record(database, package, model::read_package);
    }
    return entry;
}

std::uint64_t cost_of(const CacheEntry& entry) {
    // Its row takes room too, so even an empty one costs a block.
    return room_for(entry.size + entry.headers.serialize().size() + 1);
}

void insert_entry(CacheDatabase& database, const CacheEntry& entry, std::uint64_t cost, std::int64_t used) {
    util::json::object package;
    if (entry.package) {
        model::write_package(package, *entry.package);
    }
    database.run(fmt::format("INSERT INTO entries ({}, package_key, cost, used) VALUES (?, ?, ?, ?, ?, ?, ?, "
                             "?, ?, ?, ?, ?, ?, ?, ?, ?)",
                             k_entry_columns),
                 {entry.name, entry.url, entry.variant, entry.status, entry.reason, entry.headers.serialize(),
                  entry.requested, entry.received, entry.is_redirected ? 1 : 0, entry.secure ? 1 : 0,
                  entry.sha256, static_cast<std::int64_t>(entry.size),
                  entry.package ? util::compact_json(package) : "", entry.package ? entry.package->key() : "",
                  static_cast<std::int64_t>(cost), used});
}

} // namespace mirror::store
