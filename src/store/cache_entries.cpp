#include "mirror/store/cache_entries.hpp"

#include "cache_batch.hpp"
#include "layout.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

#include <fmt/core.h>

namespace mirror::store {

namespace {

constexpr std::size_t k_largest_batch = 4096;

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

/// A file takes whole blocks, and its row takes room too.
std::uint64_t cost_of(const CacheEntry& entry) {
    constexpr std::uint64_t k_block = 4096;
    return ((entry.size + entry.headers.serialize().size()) / k_block + 1) * k_block;
}

void insert_entry(CacheDatabase& database, const CacheEntry& entry, std::int64_t used) {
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
                  static_cast<std::int64_t>(cost_of(entry)), used});
}

bool is_any_entry(const CacheEntry& /*entry*/) {
    return true;
}

} // namespace

Blob CacheEntries::blob_of(const CacheEntry& entry, const std::optional<NewBody>& uncommitted) const {
    return {uncommitted ? util::Path(uncommitted->path) : m_layout.cached_files() / entry.name, entry.sha256,
            entry.size, m_layout.cached_chunk_digests() / entry.name};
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

void CacheEntries::delete_files(const util::Strings& names) const {
    for (const auto& name : names) {
        fs::remove(m_layout.cached_files() / name);
        fs::remove(m_layout.cached_chunk_digests() / name);
    }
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

CacheEntries::Totals CacheEntries::totals() {
    Totals totals;
    util::json::array keys;
    for (const auto& entry : select("0", {}, "", is_any_entry)) { // Those that have no row yet.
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
    try {
        return m_blobs.open(blob_of(entry, uncommitted), check);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        if (const auto current = of_url(entry.url);
            std::ranges::count(current, entry.name, &CacheEntry::name) == 0) {
            return std::nullopt;
        }
        if (!uncommitted || fs::exists(uncommitted->path)) {
            throw;
        }
    }
    return m_blobs.open(blob_of(entry), check); // A commit has just moved it.
}

void CacheEntries::link(const CacheEntry& entry, const util::Path& to) const {
    fs::link_or_copy(blob_of(entry).path, to);
}

Revision::Counter& CacheEntries::changes_to(const std::string& url) {
    return m_changes_by_url.at(std::hash<std::string>()(url) % m_changes_by_url.size());
}

/// Call it once look-ups show the change.
void CacheEntries::note_change(const std::string& url) {
    ++changes_to(url);
    ++m_changes;
}

bool CacheEntries::has_room_in_memory() const {
    constexpr std::uint64_t k_most_bytes = 32ULL << 20U;
    const std::scoped_lock lock(m_mutex);
    return !m_open || (m_open->size() < k_largest_batch && m_open->bytes() < k_most_bytes);
}

void CacheEntries::commit_if_far_behind() {
    if (std::unique_lock lock(m_mutex); m_open && m_open->size() >= k_largest_batch) {
        lock.unlock();
        commit();
    }
}

void CacheEntries::change(const std::string& url, const std::function<void(CacheBatch&)>& edit) {
    const std::scoped_lock lock(m_mutex);
    if (!m_open) {
        m_open = std::make_shared<CacheBatch>(m_database.announce_commit());
        m_batch_opened.notify_all();
    }
    edit(*m_open);
    note_change(url);
}

void CacheEntries::put(CacheEntry entry, NewBody body) {
    if (!body.unwritten) {
        commit_if_far_behind();
    }
    entry.name = util::random_hex(16);
    std::optional<Stamp> verified;
    if (!entry.chunk_states.empty()) {
        const auto blob = blob_of(entry, body);
        save_chunk_digests(blob.digests_file, entry.chunk_digests());
        verified = m_blobs.mark_verified(blob);
        entry.chunk_states = {};
    }
    m_filter.add(entry.url);
    std::optional<CacheBatch::Addition> replaced;
    change(std::string(entry.url), [&](CacheBatch& batch) {
        replaced = batch.add({std::move(entry), std::move(body), CacheDatabase::now(), verified});
    });
    if (std::error_code ignored; replaced && !replaced->body.unwritten) {
        fs::remove(replaced->body.path, ignored);
        fs::remove(blob_of(replaced->entry).digests_file, ignored);
    }
}

void CacheEntries::update(const CacheEntry& entry) {
    commit_if_far_behind();
    change(entry.url, [&](CacheBatch& batch) { batch.update(entry); });
}

void CacheEntries::outdate(std::vector<CacheEntry> entries) {
    for (auto& entry : entries) {
        entry.requested = entry.received = 0;
        update(entry);
    }
}

bool CacheEntries::wait_for_changes(const std::stop_token& stop) {
    std::unique_lock lock(m_mutex);
    return m_batch_opened.wait(lock, stop, [this] { return m_open != nullptr; });
}

std::uint64_t CacheEntries::waiting_bytes() const {
    const std::scoped_lock lock(m_mutex);
    return m_open ? m_open->bytes() : 0;
}

void CacheEntries::commit() {
    const std::scoped_lock one_at_a_time(m_commit_mutex);
    std::unique_lock lock(m_mutex);
    const auto batch = m_committing = std::exchange(m_open, nullptr);
    if (!batch) {
        return;
    }
    lock.unlock();
    const auto forget = [&] {
        const std::scoped_lock relock(m_mutex);
        m_committing.reset();
        batch->announcement.reset();
    };
    try {
        write(*batch);
    } catch (const std::exception&) {
        forget();
        for (auto& changes : m_changes_by_url) {
            ++changes;
        }
        ++m_changes;
        delete_unnamed_bodies(*batch);
        throw;
    }
    forget();
}

void CacheEntries::write(const CacheBatch& batch) {
    const auto additions = batch.additions();
    std::vector<util::Path> bodies;
    std::vector<Blob> verified;
    for (const auto* addition : additions) {
        const auto& [path, unwritten] = addition->body;
        bodies.emplace_back(path);
        if (unwritten) {
            util::write_file(path, *unwritten, 0600);
        }
        if (addition->verified && addition->verified->is_unchanged()) {
            verified.push_back(blob_of(addition->entry));
        }
    }
    m_layout.seal_durably(bodies); // This is slow, so it precedes the transaction.

    m_database.migrate();
    util::Strings replaced;
    // The renames are inside the transaction, so that gc never takes the files for leftovers.
    m_database.transact([&] {
        for (const auto* addition : additions) {
            const auto& entry = addition->entry;
            fs::rename(addition->body.path, blob_of(entry).path);
            m_database.run("DELETE FROM entries WHERE url = ? AND variant = ? RETURNING name",
                           {entry.url, entry.variant},
                           [&](const auto& row) { replaced.push_back(row.text(0)); });
            insert_entry(m_database, entry, addition->time);
        }
        if (!additions.empty()) {
            util::sync_path(m_layout.cached_files());
        }
        for (const auto& [name, entry] : batch.updates()) {
            m_database.run("UPDATE entries SET headers = ?, requested = ?, received = ? WHERE name = ?",
                           {entry.headers.serialize(), entry.requested, entry.received, name});
        }
    });
    delete_files(replaced);
    for (const auto& blob : verified) {
        damage_found_by([&] { m_blobs.mark_verified(blob); }); // It may have been evicted already.
    }
}

void CacheEntries::delete_unnamed_bodies(const CacheBatch& batch) {
    const auto additions = batch.additions();
    std::error_code ignored;
    for (const auto* addition : additions) {
        fs::remove(addition->body.path, ignored);
    }
    // A commit can take effect even though its final sync fails.
    for (const auto* addition : additions) {
        if (const auto& entry = addition->entry;
            std::ranges::count(of_url(entry.url), entry.name, &CacheEntry::name) == 0) {
            delete_files({entry.name});
        }
    }
}

void CacheEntries::remove(const util::Strings& names) {
    if (names.empty()) {
        return;
    }
    if (!std::ranges::all_of(names, std::bind_front(&CacheEntries::is_committed, this))) {
        commit();
    }
    util::Strings urls;
    const auto note_changes = [&] {
        std::ranges::for_each(urls, std::bind_front(&CacheEntries::note_change, this));
    };
    try {
        m_database.transact([&] {
            for (const auto& name : names) {
                m_database.run("DELETE FROM entries WHERE name = ? RETURNING url", {name},
                               [&](const auto& row) { urls.push_back(row.text(0)); });
            }
        });
    } catch (const std::exception&) {
        note_changes();
        throw;
    }
    note_changes();
    delete_files(names);
}

void CacheEntries::remove_url(const std::string& url) {
    util::Strings names;
    std::ranges::transform(of_url(url), std::back_inserter(names), &CacheEntry::name);
    remove(names);
}

} // namespace mirror::store
