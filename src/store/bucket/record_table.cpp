#include "record_table.hpp"

namespace mirror::bucket {
namespace {

RecordTable::Row read_record_row(const store::Database::Row& row) {
    return {row.text(0), row.text(1), util::words(row.text(2)), row.size(3)};
}

} // namespace

RecordTable::RecordTable(store::CacheDatabase& database) : m_database(database) {
    database.create();
    database.run("CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, subject TEXT NOT NULL, "
                 "version TEXT NOT NULL, bodies TEXT NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID");
    database.run(
        "CREATE TABLE IF NOT EXISTS unsent (url TEXT, name TEXT, PRIMARY KEY (url, name)) WITHOUT ROWID");
    // Eviction looks only at these, which are few among the shared ones.
    database.run("CREATE INDEX IF NOT EXISTS unshared_entries_by_use ON entries (used) WHERE cost > 0");
}

std::optional<RecordTable::Row> RecordTable::find(const std::string& key) {
    std::optional<Row> found;
    m_database.read("SELECT subject, version, bodies, bytes FROM records WHERE key = ?", {key},
                    [&](const auto& row) { found = read_record_row(row); });
    return found;
}

std::map<std::string, RecordTable::Row> RecordTable::all() {
    std::map<std::string, Row> rows;
    for (auto count = SIZE_MAX;
         std::exchange(count, rows.size()) != rows.size();) { // So that no look-up waits long.
        const auto last = rows.empty() ? "" : std::prev(rows.end())->first;
        m_database.read(
            "SELECT subject, version, bodies, bytes, key FROM records WHERE key > ? ORDER BY key LIMIT 1000",
            {last},
            [&](const auto& row) { rows.emplace_hint(rows.end(), row.text(4), read_record_row(row)); });
    }
    return rows;
}

std::uint64_t RecordTable::bytes() {
    std::uint64_t total = 0;
    m_database.read("SELECT coalesce(sum(bytes), 0) FROM records", {},
                    [&](const auto& row) { total = row.size(0); });
    return total;
}

std::map<std::string, std::int64_t> RecordTable::used_since(std::int64_t time) {
    std::map<std::string, std::int64_t> uses;
    m_database.read(
        "SELECT url, 0, used FROM entries WHERE used > ?1 UNION ALL "
        "SELECT key, 1, used FROM repositories WHERE used > ?1 ORDER BY 3",
        {time}, [&](const auto& row) {
            const auto subject = row.text(0);
            uses[row.number(1) == 0 ? Record::key_of_url(subject) : Record::key_of_repository(subject)] =
                row.number(2);
        });
    return uses;
}

void RecordTable::put(const std::string& key, const Record& record, const std::string& version) {
    constexpr std::uint64_t k_overhead = 4096; // Or records with no body would have no limit.
    util::Strings names;
    std::uint64_t total = k_overhead;
    for (const auto& body : record.bodies()) {
        names.push_back(body.name);
        total += body.size;
    }
    m_database.run("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                   {key, record.subject, version, util::join(names, " "), static_cast<std::int64_t>(total)});
}

void RecordTable::erase(const std::string& key) {
    m_database.run("DELETE FROM records WHERE key = ?", {key});
}

void RecordTable::add_unsent(const std::string& url, const std::string& name) {
    m_database.run("INSERT OR IGNORE INTO unsent VALUES (?, ?)", {url, name});
}

void RecordTable::erase_unsent(const std::string& url, const std::set<std::string>& names) {
    for (const auto& name : names) {
        m_database.run("DELETE FROM unsent WHERE url = ? AND name = ?", {url, name});
    }
}

std::map<std::string, std::set<std::string>> RecordTable::unsent() {
    std::map<std::string, std::set<std::string>> names;
    m_database.read("SELECT url, name FROM unsent", {},
                    [&](const auto& row) { names[row.text(0)].insert(row.text(1)); });
    return names;
}

} // namespace mirror::bucket
