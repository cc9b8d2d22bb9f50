#include "mirror/store/cache_entries.hpp"

#include "layout.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

#include <fmt/core.h>

namespace mirror::store {

namespace {

constexpr const char* k_entry_columns = "name, url, variant, status, reason, headers, requested, received, "
                                        "redirected, secure, sha256, size, package";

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

void insert_entry(CacheDatabase& database, const CacheEntry& entry) {
    const auto headers = entry.headers.serialize();
    // A file takes whole blocks, and its row takes room too.
    constexpr std::uint64_t k_block = 4096;
    const auto cost = ((entry.size + headers.size()) / k_block + 1) * k_block;
    util::json::object package;
    if (entry.package) {
        model::write_package(package, *entry.package);
    }
    database.run(fmt::format("INSERT INTO entries ({}, package_key, cost, used) VALUES (?, ?, ?, ?, ?, ?, ?, "
                             "?, ?, ?, ?, ?, ?, ?, ?, ?)",
                             k_entry_columns),
                 {entry.name, entry.url, entry.variant, entry.status, entry.reason, headers, entry.requested,
                  entry.received, entry.is_redirected ? 1 : 0, entry.secure ? 1 : 0, entry.sha256,
                  static_cast<std::int64_t>(entry.size), entry.package ? util::compact_json(package) : "",
                  entry.package ? entry.package->key() : "", static_cast<std::int64_t>(cost),
                  CacheDatabase::now()});
}

} // namespace

util::Path CacheEntries::path_of(const std::string& name) const {
    return m_layout.cached_files() / name;
}

Blob CacheEntries::blob_of(const CacheEntry& entry) const {
    return {path_of(entry.name), entry.sha256, entry.size, m_layout.cached_chunk_digests() / entry.name};
}

void CacheEntries::delete_files(const util::Strings& names) const {
    for (const auto& name : names) {
        fs::remove(path_of(name));
        fs::remove(m_layout.cached_chunk_digests() / name);
    }
}

std::vector<CacheEntry> CacheEntries::select(std::string_view condition,
                                             std::initializer_list<Database::Value> values) {
    std::vector<CacheEntry> all_or_none;
    m_database.tolerating_damage([&] {
        std::vector<CacheEntry> entries;
        const auto sql = fmt::format("SELECT {} FROM {} WHERE {} ORDER BY received DESC, rowid DESC",
                                     k_entry_columns, m_database.entries_table(), condition);
        m_database.run(sql, values,
                       [&](const auto& row) { entries.push_back(read_entry(m_database.connection(), row)); });
        all_or_none = std::move(entries);
    });
    return all_or_none;
}

std::vector<CacheEntry> CacheEntries::of_url(const std::string& url) {
    return select("url = ?", {url});
}

std::vector<CacheEntry> CacheEntries::of_package(const std::string& key) {
    return select("package_key = ?", {key});
}

// A URL is ASCII, so every one that starts with the prefix sorts before the prefix and DEL.

std::vector<CacheEntry> CacheEntries::under(const std::string& prefix) {
    return select("url >= ?1 AND url < ?1 || char(127)", {prefix});
}

std::vector<CacheEntry> CacheEntries::current_under(const std::string& prefix) {
    return select("url >= ?1 AND url < ?1 || char(127) AND received > 0", {prefix});
}

bool CacheEntries::has_any_under(const std::string& prefix) {
    bool found = false;
    m_database.run("SELECT 1 FROM entries WHERE url >= ?1 AND url < ?1 || char(127) LIMIT 1", {prefix},
                   [&](const auto&) { found = true; });
    return found;
}

std::vector<CacheEntry> CacheEntries::all() {
    return select("1", {});
}

std::optional<Content> CacheEntries::open(const CacheEntry& entry, Check check) {
    try {
        return m_blobs.open(blob_of(entry), check);
    } catch (const util::Error& error) {
        if (error.cause() == util::Error::Cause::damaged && select("name = ?", {entry.name}).empty()) {
            return std::nullopt;
        }
        throw;
    }
}

void CacheEntries::link(const CacheEntry& entry, const util::Path& to) const {
    fs::link_or_copy(path_of(entry.name), to);
}

void CacheEntries::put(CacheEntry& entry, const util::Path& body) {
    entry.name = util::random_hex(16);
    const auto path = path_of(entry.name);
    seal_blob(body);
    util::sync_path(body); // This is slow, so it precedes the transaction.

    m_database.migrate();
    util::Strings replaced;
    // The rename is inside the transaction, so that gc never takes the file for a leftover.
    try {
        m_database.transact([&] {
            m_layout.publish(body, path);
            util::sync_path(m_layout.cached_files());
            save_chunk_digests(blob_of(entry).digests_file, entry.chunk_digests());
            m_database.run("DELETE FROM entries WHERE url = ? AND variant = ? RETURNING name",
                           {entry.url, entry.variant},
                           [&](const auto& row) { replaced.push_back(row.text(0)); });
            insert_entry(m_database, entry);
        });
    } catch (const std::exception&) {
        // A commit can take effect even though its final sync fails.
        if (std::error_code ignored; select("name = ?", {entry.name}).empty()) {
            fs::remove(path, ignored);
        }
        throw;
    }
    delete_files(replaced);
    m_blobs.mark_verified(blob_of(entry));
}

void CacheEntries::update(const CacheEntry& entry) {
    m_database.run("UPDATE entries SET headers = ?, requested = ?, received = ? WHERE name = ?",
                   {entry.headers.serialize(), entry.requested, entry.received, entry.name});
}

void CacheEntries::outdate(const util::Strings& names) {
    if (!names.empty()) {
        m_database.transact([&] {
            for (const auto& name : names) {
                m_database.run("UPDATE entries SET requested = 0, received = 0 WHERE name = ?", {name});
            }
        });
    }
}

void CacheEntries::remove(const util::Strings& names) {
    if (names.empty()) {
        return;
    }
    m_database.transact([&] {
        for (const auto& name : names) {
            m_database.run("DELETE FROM entries WHERE name = ?", {name});
        }
    });
    delete_files(names);
}

void CacheEntries::remove_url(const std::string& url) {
    util::Strings names;
    std::ranges::transform(of_url(url), std::back_inserter(names), &CacheEntry::name);
    remove(names);
}

} // namespace mirror::store
