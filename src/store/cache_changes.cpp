#include "cache_batch.hpp"
#include "cache_rows.hpp"
#include "layout.hpp"
#include "mirror/store/cache_entries.hpp"
#include "mirror/util/folder.hpp"

// The part of CacheEntries that changes them, and commits the changes.

namespace mirror::store {
namespace {

constexpr std::size_t k_largest_batch = 4096;

void discard_body(const NewBody& body) {
    if (std::error_code ignored; !body.unwritten) {
        fs::remove(body.path, ignored);
    }
}

} // namespace

void CacheEntries::delete_files(const std::string& name) const {
    m_copies.forget(name);
    fs::remove(m_layout.cached_files() / name);
    fs::remove(m_layout.cached_chunk_digests() / name);
}

void CacheEntries::delete_files_of_deleted_rows(const util::Strings& names) const {
    if (!names.empty()) {
        m_database.sync(); // SQLite skips its own final sync if it cannot open the folder.
    }
    for (const auto& name : names) {
        delete_files(name);
    }
}

/// Call it once look-ups show the change.
void CacheEntries::note_change(const std::string& url) {
    ++changes_to(url);
    ++m_changes;
}

void CacheEntries::note_change_to_all() {
    for (auto& changes : m_changes_by_url) {
        ++changes;
    }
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
        m_open = std::make_shared<CacheBatch>(m_database.announce_commit(), m_database.foreign_version());
        m_batch_opened.notify_all();
    }
    edit(*m_open);
    note_change(url);
}

void CacheEntries::change_rows(const std::function<void()>& edit) {
    try {
        m_database.transact(edit);
    } catch (const std::exception&) {
        note_change_to_all(); // It may have taken effect.
        throw;
    }
}

void CacheEntries::put(CacheEntry entry, NewBody body) {
    if (!body.unwritten) {
        commit_if_far_behind();
    }
    entry.name = util::random_hex(16);
    std::optional<Stamp> verified;
    if (!entry.chunk_states.empty()) {
        verified = m_blobs.mark_verified(blob_of(entry, body));
    }
    m_filter.add(entry.url);
    std::optional<CacheBatch::Addition> replaced;
    change(std::string(entry.url), [&](CacheBatch& batch) {
        replaced = batch.add({std::move(entry), std::move(body), CacheDatabase::now(), verified});
    });
    if (replaced) {
        discard_body(replaced->body);
    }
}

void CacheEntries::update(const CacheEntry& entry) {
    commit_if_far_behind();
    change(entry.url, [&](CacheBatch& batch) { batch.update(entry); });
}

void CacheEntries::outdate(std::vector<CacheEntry> entries) {
    if (entries.empty()) {
        return;
    }
    for (auto& entry : entries) { // For those that have no row yet, or have an update waiting.
        entry.requested = entry.received = 0;
        update(entry);
    }
    const std::scoped_lock between_commits(m_commit_mutex);
    change_rows([&] {
        for (const auto& entry : entries) { // Not by name, since an uncommitted entry may hide a row.
            m_database.run("UPDATE entries SET requested = 0, received = 0 WHERE url = ? AND variant = ?",
                           {entry.url, entry.variant});
            if (m_remote != nullptr) {
                m_remote->note_retraction(entry.url, "");
            }
        }
    });
    for (const auto& entry : entries) { // A hidden row may have been read since the update.
        note_change(entry.url);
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
    bool has_kept_all = false;
    try {
        has_kept_all = write(*batch);
    } catch (const std::exception&) {
        forget();
        note_change_to_all();
        delete_unnamed_bodies(*batch);
        throw;
    }
    tell_bucket_of(*batch);
    forget();
    if (!has_kept_all || m_database.foreign_version() != batch->foreign_version) {
        note_change_to_all(); // The batch may have hidden another process's rows for the same URLs.
    }
}

void CacheEntries::tell_bucket_of(const CacheBatch& batch) {
    if (m_remote == nullptr) {
        return;
    }
    for (const auto* addition : batch.additions()) {
        m_remote->note_url(addition->entry.url);
    }
    for (const auto& [name, entry] : batch.updates()) {
        m_remote->note_url(entry.url);
    }
}

bool CacheEntries::write(const CacheBatch& batch) {
    const auto additions = batch.additions();
    std::vector<std::string_view> bodies;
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
    bool has_kept_all = true;
    // The files arrive inside the transaction, so that gc never takes them for leftovers.
    m_database.transact([&] {
        for (const auto* addition : additions) {
            const auto& entry = addition->entry;
            if (is_overtaken(entry)) {
                fs::remove(addition->body.path);
                has_kept_all = false;
                continue;
            }
            const auto blob = blob_of(entry);
            fs::rename(addition->body.path, blob.path);
            save_chunk_digests(blob.digests_file, entry.chunk_digests());
            m_database.run("DELETE FROM entries WHERE url = ? AND variant = ? RETURNING name",
                           {entry.url, entry.variant},
                           [&](const auto& row) { replaced.push_back(row.text(0)); });
            insert_entry(m_database, entry, cost_of(entry), addition->time);
        }
        if (!additions.empty()) {
            util::sync_path(m_layout.cached_files());
        }
        for (const auto& [name, entry] : batch.updates()) {
            m_database.run("UPDATE entries SET headers = ?, requested = ?, received = ? WHERE name = ?",
                           {entry.headers.serialize(), entry.requested, entry.received, name});
        }
    });
    delete_files_of_deleted_rows(replaced);
    for (const auto& blob : verified) {
        damage_found_by([&] { m_blobs.mark_verified(blob); }); // It may have been evicted already.
    }
    return has_kept_all;
}

/// True if another daemon has committed a later response while this one waited. A date in the future means
/// only that the clock was set back.
bool CacheEntries::is_overtaken(const CacheEntry& entry) {
    bool is_found = false;
    m_database.run("SELECT 1 FROM entries WHERE url = ? AND variant = ? AND received > ? AND received <= ?",
                   {entry.url, entry.variant, entry.received, http::now()},
                   [&](const auto&) { is_found = true; });
    return is_found;
}

void CacheEntries::delete_unnamed_bodies(const CacheBatch& batch) {
    const auto additions = batch.additions();
    std::error_code ignored;
    for (const auto* addition : additions) {
        fs::remove(addition->body.path, ignored);
    }
    for (const auto* addition : additions) {
        if (!has_row(addition->entry.name)) { // A commit can take effect even though its final sync fails.
            delete_files(addition->entry.name);
        }
    }
}

void CacheEntries::remove(const util::Strings& names) {
    if (!names.empty()) {
        const std::scoped_lock between_commits(m_commit_mutex);
        remove_now(names, Reach::bucket_too);
    }
}

void CacheEntries::evict(const util::Strings& names) {
    if (!names.empty()) {
        const std::scoped_lock between_commits(m_commit_mutex);
        remove_now(names, Reach::here);
    }
}

void CacheEntries::remove_url(const std::string& url) {
    if (of_url(url).empty()) {
        return;
    }
    const std::scoped_lock between_commits(m_commit_mutex);
    util::Strings names;
    std::ranges::transform(of_url(url), std::back_inserter(names), &CacheEntry::name);
    remove_now(names, Reach::bucket_too);
}

void CacheEntries::remove_now(const util::Strings& names, Reach reach) {
    std::vector<CacheEntry> waiting = uncommitted();
    std::erase_if(waiting, [&](const CacheEntry& entry) { return !util::has(names, entry.name); });
    util::Strings urls;
    util::Strings deleted;
    const auto note_row = [&](const Database::Row& row) {
        urls.push_back(row.text(0));
        deleted.push_back(row.text(1));
    };
    change_rows([&] {
        for (const auto& name : names) {
            m_database.run("DELETE FROM entries WHERE name = ? RETURNING url, name", {name}, note_row);
        }
        for (const auto& entry : waiting) { // What it was to replace must not come back.
            m_database.run("DELETE FROM entries WHERE url = ? AND variant = ? RETURNING url, name",
                           {entry.url, entry.variant}, note_row);
        }
        for (std::size_t i = 0; m_remote != nullptr && reach == Reach::bucket_too && i < urls.size(); ++i) {
            m_remote->note_retraction(urls[i], deleted[i]);
        }
    });
    for (const auto& url : urls) {
        note_change(url);
    }
    for (const auto& entry : waiting) {
        std::optional<CacheBatch::Addition> taken;
        change(entry.url, [&](CacheBatch& batch) { taken = batch.take(entry.name); });
        if (taken) {
            discard_body(taken->body);
        }
    }
    delete_files_of_deleted_rows(deleted);
}

} // namespace mirror::store
