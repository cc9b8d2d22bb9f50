#include "mirror/store/cache_entries.hpp"

#include "cache_batch.hpp"
#include "cache_rows.hpp"
#include "layout.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

namespace mirror::store {

namespace {

bool is_any_entry(const CacheEntry& /*entry*/) {
    return true;
}

} // namespace

Blob CacheEntries::blob_of(const CacheEntry& entry, const std::optional<NewBody>& uncommitted) const {
    return {uncommitted ? util::Path(uncommitted->path) : m_layout.cached_files() / entry.name, entry.sha256,
            entry.size, m_layout.cached_chunk_digests() / entry.name, entry.chunk_states};
}

std::optional<NewBody> CacheEntries::uncommitted_body(const std::string& name) const {
    const std::scoped_lock lock(m_mutex);
    for (const auto* batch : {m_committing.get(), m_open.get()}) {
        if (const auto* addition = batch != nullptr ? batch->find(name) : nullptr) {
            return addition->body;
        }
    }
    return std::nullopt;
}

std::vector<CacheEntry> CacheEntries::select(std::string_view condition,
                                             std::initializer_list<Database::Value> values,
                                             const std::string& prefix, const Test& test) {
    // Take the batches before reading, or one could be committed in between and show in neither.
    std::unique_lock lock(m_mutex);
    const std::array batches = {m_committing, m_open};
    lock.unlock();
    std::vector<CacheEntry> all_or_none;
    m_database.tolerating_damage([&] {
        std::vector<CacheEntry> entries;
        const auto sql = fmt::format("SELECT {} FROM {} WHERE {} ORDER BY received DESC, rowid DESC",
                                     k_entry_columns, m_database.entries_table(), condition);
        m_database.read(sql, values, [&](const auto& row) {
            entries.push_back(read_entry(m_database.connection(), row));
        });
        all_or_none = std::move(entries);
    });
    lock.lock();
    for (const auto& batch : batches) {
        if (batch) {
            batch->apply_to(all_or_none, {prefix, test});
        }
    }
    return all_or_none;
}

std::vector<CacheEntry> CacheEntries::of_url(const std::string& url) {
    const Revision revision(changes_to(url));
    auto entries = select("url = ?", {url}, url, [&](const CacheEntry& entry) { return entry.url == url; });
    for (auto& entry : entries) {
        entry.revision = revision;
    }
    return entries;
}

std::vector<CacheEntry> CacheEntries::of_package(const std::string& key) {
    return select("package_key = ?", {key}, "",
                  [&](const CacheEntry& entry) { return entry.package && entry.package->key() == key; });
}

// A URL is ASCII, so every one that starts with the prefix sorts before the prefix and DEL.

std::vector<CacheEntry> CacheEntries::under(const std::string& prefix) {
    return select("url >= ?1 AND url < ?1 || char(127)", {prefix}, prefix, is_any_entry);
}

std::vector<CacheEntry> CacheEntries::current_under(const std::string& prefix) {
    auto entries = under(prefix);
    std::erase_if(entries, [](const CacheEntry& entry) { return entry.received <= 0; });
    return entries;
}

bool CacheEntries::has_any_under(const std::string& prefix) {
    return !select("name = (SELECT name FROM entries WHERE url >= ?1 AND url < ?1 || char(127))", {prefix},
                   prefix, is_any_entry)
                .empty();
}

std::vector<CacheEntry> CacheEntries::all() {
    return select("1", {}, "", is_any_entry);
}

bool CacheEntries::has_any_over(std::uint64_t size) {
    return !select("name = (SELECT name FROM entries WHERE size > ?)", {static_cast<std::int64_t>(size)}, "",
                   [&](const CacheEntry& entry) { return entry.size > size; })
                .empty();
}

std::vector<CacheEntry> CacheEntries::uncommitted() {
    return select("false", {}, "", is_any_entry);
}

CacheEntries::Totals CacheEntries::totals() {
    Totals totals;
    util::json::array keys;
    for (const auto& entry : uncommitted()) {
        keys.push_back(util::json::array{entry.url, entry.variant});
        ++totals.count;
        totals.bytes += cost_of(entry);
    }
    // Less the rows that they replace, or have become since.
    m_database.read(
        "SELECT entries - count, cost - bytes FROM totals, (SELECT count(*) AS count, total(cost) AS "
        "bytes FROM json_each(?) JOIN entries ON url = json_extract(value, '$[0]') AND variant = "
        "json_extract(value, '$[1]'))",
        {util::compact_json(keys)}, [&](const auto& row) {
            totals.count += row.size(0);
            totals.bytes += row.size(1);
        });
    return totals;
}

void CacheEntries::refresh_filter() {
    m_filter.refresh([this] { return m_database.foreign_version(); },
                     [this](const std::string& last) {
                         util::Strings urls;
                         m_database.read("SELECT url FROM entries WHERE url > ? ORDER BY url LIMIT 2000",
                                         {last}, [&](const auto& row) { urls.push_back(row.text(0)); });
                         return urls;
                     });
}

std::optional<Content> CacheEntries::open(const CacheEntry& entry, Check check) {
    const auto uncommitted = uncommitted_body(entry.name);
    if (uncommitted && uncommitted->unwritten) {
        return Content{uncommitted->open(), {}};
    }
    std::optional<Content> content;
    if (uncommitted &&
        !damage_found_by([&] { content = m_blobs.open(blob_of(entry, uncommitted), check); })) {
        return content;
    }
    try {
        const auto blob = blob_of(entry); // If it was uncommitted, a commit may just have moved it.
        return m_remote != nullptr ? m_remote->open(blob, check, m_blobs) : m_blobs.open(blob, check);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged || has_row(entry.name)) {
            throw;
        }
        return std::nullopt;
    }
}

/// Unlike a look-up, it ignores the batches: one lingers after its commit, when its rows can be evicted.
bool CacheEntries::has_row(const std::string& name) {
    bool is_found = false;
    m_database.tolerating_damage([&] {
        m_database.read("SELECT 1 FROM entries WHERE name = ?", {name},
                        [&](const auto&) { is_found = true; });
    });
    return is_found;
}

void CacheEntries::link(const CacheEntry& entry, const util::Path& to) const {
    fs::link_or_copy(blob_of(entry).path, to);
}

Revision::Counter& CacheEntries::changes_to(const std::string& url) {
    return m_changes_by_url.at(std::hash<std::string>()(url) % m_changes_by_url.size());
}

} // namespace mirror::store
