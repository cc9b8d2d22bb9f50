#pragma once

#include "mirror/store/blobs.hpp"
#include "mirror/store/cache_database.hpp"
#include "mirror/store/cache_entry.hpp"
#include "mirror/store/copies.hpp"
#include "mirror/store/key_filter.hpp"
#include "mirror/store/remote.hpp"

#include <array>
#include <condition_variable>
#include <stop_token>

namespace mirror::store {

class CacheBatch;

/// The cache's responses: a row for each, and a file for its body. What `put` and `update` do shows at once
/// in this process, but is lost in a crash before the next `commit`. Losing the other changes would bring
/// back what is out of date, so those are durable at once.
class CacheEntries {
public:
    CacheEntries(const Layout& layout, CacheDatabase& database, Copies& copies, Remote* remote)
        : m_layout(layout), m_database(database), m_copies(copies), m_remote(remote) {}

    // Each list has the newest first.
    std::vector<CacheEntry> of_url(const std::string& url);
    /// `key` is a model::Package's.
    std::vector<CacheEntry> of_package(const std::string& key);
    /// Those whose URLs start with `prefix`.
    std::vector<CacheEntry> under(const std::string& prefix);
    /// The same, less any that are outdated.
    std::vector<CacheEntry> current_under(const std::string& prefix);
    bool has_any_under(const std::string& prefix);
    std::vector<CacheEntry> all();
    bool has_any_over(std::uint64_t size);

    struct Totals {
        std::uint64_t count = 0;
        /// The room that they take.
        std::uint64_t bytes = 0;
    };
    Totals totals();

    /// True only if `of_url` would find nothing. It never waits, and is of use after `refresh_filter`.
    bool surely_lacks(const std::string& url) const {
        return m_filter.lacks(url, m_database.foreign_version());
    }
    void refresh_filter();
    /// Differs after this process has changed any entry.
    std::uint32_t change_count() const { return m_changes; }

    /// Opens the body. Returns nothing if the entry has been evicted or replaced since it was found. Damage
    /// to a committed entry throws, as for ContentSource::open.
    std::optional<Content> open(const CacheEntry& entry, Check check);
    /// Hard-links or copies a committed entry's body to `to`, where eviction cannot remove it.
    void link(const CacheEntry& entry, const util::Path& to) const;

    /// Adds the entry, replacing any with the same URL and variant. Unless this throws, the cache takes over
    /// the verified body. For one in memory, it never waits for the disk.
    void put(CacheEntry entry, NewBody body);
    /// False while so much waits to be committed that no more bodies should be put in memory.
    bool has_room_in_memory() const;
    /// Saves the entry's headers and times, if it still exists.
    void update(const CacheEntry& entry);
    /// Dates the entries to 1970, so that upstream must confirm each before it is used again.
    void outdate(std::vector<CacheEntry> entries);

    /// Waits until there is something to commit. False if `stop` comes first.
    bool wait_for_changes(const std::stop_token& stop);
    /// The size of the bodies that the next commit will take.
    std::uint64_t waiting_bytes() const;
    /// Makes the changes so far durable, and shows them to other processes. If it throws, they are dropped.
    void commit();
    /// False for an entry that has yet to be committed.
    bool is_committed(const std::string& name) const { return !uncommitted_body(name); }

    /// A reader that has a body open can still read it afterwards.
    void remove(const util::Strings& names);
    void remove_url(const std::string& url);
    /// As `remove`, but a bucket keeps them.
    void evict(const util::Strings& names);

private:
    friend class CacheSharing;
    enum class Reach { here, bucket_too };
    using Test = std::function<bool(const CacheEntry&)>;

    Blob blob_of(const CacheEntry& entry, const std::optional<NewBody>& uncommitted = {}) const;
    std::vector<CacheEntry> uncommitted();
    bool has_row(const std::string& name);
    std::optional<NewBody> uncommitted_body(const std::string& name) const;
    Revision::Counter& changes_to(const std::string& url);
    void note_change(const std::string& url);
    void note_change_to_all();
    void commit_if_far_behind();
    void change(const std::string& url, const std::function<void(CacheBatch&)>& edit);
    /// Runs a transaction outside any batch. If it succeeds, the caller notes the changes.
    void change_rows(const std::function<void()>& edit);
    /// False if it dropped an addition because a later response was already committed.
    bool write(const CacheBatch& batch);
    bool is_overtaken(const CacheEntry& entry);
    void delete_unnamed_bodies(const CacheBatch& batch);
    /// Only while no commit is under way.
    void remove_now(const util::Strings& names, Reach reach);
    void tell_bucket_of(const CacheBatch& batch);
    void delete_files(const std::string& name) const;
    void delete_files_of_deleted_rows(const util::Strings& names) const;
    /// `prefix` and `test` must choose the same entries as `condition`.
    std::vector<CacheEntry> select(std::string_view condition, std::initializer_list<Database::Value> values,
                                   const std::string& prefix, const Test& test);

    const Layout& m_layout;
    CacheDatabase& m_database;
    Copies& m_copies;
    Remote* m_remote;
    BlobOpener m_blobs;
    KeyFilter m_filter;

    Revision::Counter m_changes = 0;
    /// By a hash of the URL.
    std::array<Revision::Counter, 8192> m_changes_by_url{};

    /// Held for the whole of a commit.
    std::mutex m_commit_mutex;
    /// Guards the batches. It is never held while the disk is synced.
    mutable std::mutex m_mutex;
    std::condition_variable_any m_batch_opened;
    /// Either may be null.
    std::shared_ptr<CacheBatch> m_committing;
    std::shared_ptr<CacheBatch> m_open;
};

} // namespace mirror::store
