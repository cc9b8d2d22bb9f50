#include "mirror/store/cache_sharing.hpp"

#include "cache_rows.hpp"
#include "layout.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::store {
namespace {

bool is_same_row(const CacheEntry& a, const CacheEntry& b) {
    return a.name == b.name && a.requested == b.requested && a.received == b.received &&
           a.headers.serialize() == b.headers.serialize();
}

} // namespace

std::vector<CacheSharing::Row> CacheSharing::rows_of(const std::string& url) {
    auto& database = m_entries.m_database;
    std::vector<Row> rows;
    database.run(
        fmt::format("SELECT {}, cost FROM entries WHERE url = ?", k_entry_columns), {url},
        [&](const auto& row) {
            rows.push_back({read_entry(database.connection(), row), row.size(k_entry_column_count) == 0});
        });
    return rows;
}

std::map<std::string, std::string> CacheSharing::unshared() {
    std::map<std::string, std::string> urls;
    m_entries.m_database.read("SELECT name, url FROM entries WHERE cost > 0", {},
                              [&](const auto& row) { urls[row.text(0)] = row.text(1); });
    return urls;
}

std::vector<CacheEntry> CacheSharing::mark_shared(const std::vector<CacheEntry>& entries,
                                                  const std::function<void()>& also) {
    auto& database = m_entries.m_database;
    std::vector<CacheEntry> marked;
    const std::scoped_lock between_commits(m_entries.m_commit_mutex);
    m_entries.change_rows([&] {
        for (const auto& entry : entries) {
            database.run(
                "UPDATE totals SET cost = cost - (SELECT coalesce(sum(cost), 0) FROM entries WHERE name = ?)",
                {entry.name});
            database.run("UPDATE entries SET cost = 0 WHERE name = ? RETURNING 1", {entry.name},
                         [&](const auto&) { marked.push_back(entry); });
        }
        also();
    });
    return marked;
}

std::vector<CacheEntry> CacheSharing::adopt(std::vector<Adoption>& adoptions,
                                            const std::function<bool(const std::string&)>& is_settled,
                                            const std::function<void()>& also) {
    Changes changes;
    const std::scoped_lock between_commits(m_entries.m_commit_mutex);
    m_entries.change_rows([&] {
        for (auto& adoption : adoptions) {
            const auto rows = rows_of(adoption.url);
            adoption.is_done = is_settled(adoption.url) && std::ranges::all_of(rows, &Row::is_shared);
            if (adoption.is_done) {
                replace_rows(rows, adoption, changes);
            }
        }
        also();
    });
    for (const auto& url : changes.urls) {
        m_entries.note_change(url);
    }
    m_entries.delete_files_of_deleted_rows(changes.deleted);
    return std::move(changes.heirs);
}

void CacheSharing::replace_rows(const std::vector<Row>& rows, const Adoption& adoption, Changes& changes) {
    auto& database = m_entries.m_database;
    const auto& entries = adoption.entries;
    if (std::ranges::is_permutation(rows, entries, is_same_row, &Row::entry)) {
        return;
    }
    changes.urls.push_back(adoption.url);
    m_entries.m_filter.add(adoption.url);
    std::int64_t used = 0;
    database.run("DELETE FROM entries WHERE url = ? RETURNING used", {adoption.url},
                 [&](const auto& row) { used = std::max(used, row.number(0)); });
    for (const auto& entry : entries) {
        insert_entry(database, entry, 0, used);
    }
    for (const auto& row : rows) {
        const auto& old = row.entry;
        if (std::ranges::find(entries, old.name, &CacheEntry::name) != entries.end()) {
            continue;
        }
        changes.deleted.push_back(old.name);
        const auto heir = std::ranges::find(entries, old.sha256, &CacheEntry::sha256);
        if (heir != entries.end() &&
            link(m_entries.blob_of(old).path.c_str(), m_entries.blob_of(*heir).path.c_str()) == 0) {
            changes.heirs.push_back(*heir);
        }
    }
}

} // namespace mirror::store
