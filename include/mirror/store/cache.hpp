#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/database.hpp"
#include "mirror/store/layout.hpp"

#include <atomic>
#include <mutex>

namespace mirror::store {

/// One response that the daemon fetched on demand.
struct CacheEntry {
    std::string url;
    /// Tells apart the responses of one URL.
    std::string variant;
    int status = 0;
    std::string reason;
    /// As they are sent.
    std::string headers;
    std::int64_t requested = 0;
    std::int64_t received = 0;
    bool is_redirected = false;
    /// The bytes did not travel over plain http.
    bool is_secure = false;
    std::string sha256;
    std::uint64_t size = 0;
    std::optional<pypi::Distribution> python;
    /// Of its body's file. It is never used again, so it also tells an entry from its successor.
    std::string name;
};

/// A mirrored repository, which cannot be evicted or removed while this lives.
struct CachedRepository {
    model::Repository record;
    /// Changes whenever `record` does.
    std::string revision;
    util::Path folder;
    std::shared_ptr<util::FileLock> lease;
};

struct CacheUsage {
    std::uint64_t entries = 0;
    std::uint64_t repositories = 0;
    std::uint64_t bytes = 0;
};

/// What the daemon fetched on demand, under cache/. It has a database of its own, so that its traffic never
/// holds up the snapshots, and it can be deleted whole. Safe to use from several threads and processes.
class Cache {
public:
    explicit Cache(const Layout& layout) : m_layout(layout) {}

    /// Until this has been called for a store, its cache reads as empty.
    void create();

    /// From now on a damaged cache.db makes lookups find nothing, instead of failing, so that it costs no
    /// snapshot. `on_damage` hears of it at most once a minute.
    void tolerate_damage(std::function<void(const util::Error&)> on_damage);
    /// Throws DamagedDatabase unless cache.db is intact, or there is no cache.
    void verify();
    /// Empties the cache without reading cache.db, which is set aside.
    void reset();
    /// Makes cache.db again, if the cache has lost it.
    void restore_database();

    /// As Database::version; 0 until there is a cache.
    std::uint32_t version() const { return m_is_open ? m_database->version() : 0; }

    util::Path database_file() const { return root() / "cache.db"; }
    util::Path path_of(const CacheEntry& entry) const { return files() / entry.name; }
    Blob blob_of(const CacheEntry& entry) const { return {path_of(entry), entry.sha256, entry.size}; }
    /// The newest first.
    std::vector<CacheEntry> entries_for(const std::string& url);
    std::vector<CacheEntry> entries_of_project(const std::string& project);
    std::vector<CacheEntry> all_entries();

    /// Takes over a finished file under tmp/, in the place of the same variant. Gives the entry its name.
    void put(CacheEntry& entry, const util::Path& body);
    /// Stores its headers and times anew, if it is still there.
    void update(const CacheEntry& entry);
    void remove(const CacheEntry& entry);
    /// Returns how many entries went.
    std::size_t remove_url(const std::string& url);

    std::optional<CachedRepository> repository(const std::string& key);
    util::Strings repository_keys();
    util::Path folder_of(const std::string& key) const;
    /// Whoever changes a repository's folder holds both of these. The second waits for others who do.
    util::FileLock lease(const std::string& key) const;
    util::FileLock lock_for_writing(const std::string& key) const;
    void put(const model::Repository& repository);
    /// False if it is in use.
    bool remove_repository(const std::string& key);
    /// For one that is damaged: its readers are not waited for, and fail.
    void discard_repository(const std::string& key);

    /// Notes a use of an entry's name or a repository's key, in memory until the next `save_uses`.
    void touch(const std::string& name_or_key);
    void save_uses();

    CacheUsage usage();
    /// Removes the least recently used until the rest fit, passing over repositories that are in use. Returns
    /// what the rest take.
    std::uint64_t shrink_to(std::uint64_t bytes);

    /// For whoever deletes what the rows no longer name. The last commit may have failed in its last sync, or
    /// its process may have died there, and a power cut would then undo it.
    void settle() const;
    /// Visits what a crash left and nothing names, at a moment when it cannot be something in the making.
    void for_each_leftover(const std::function<void(const util::Path&)>& visit);

private:
    util::Path root() const { return m_layout.root() / "cache"; }
    util::Path files() const { return root() / "files"; }
    util::Path repositories() const { return root() / "git"; }
    util::Path lock_file(const util::Path& folder, std::string_view kind) const;
    /// Now, in microseconds, so that uses keep their order.
    static std::int64_t use_time();

    /// Does nothing if there is no cache.
    void run(const std::string& sql, std::initializer_list<Database::Value> values = {},
             const std::function<void(const Database::Row&)>& on_row = {});
    void transact(const std::function<void()>& change);
    bool open();
    /// Returns false if `work` met damage that is to be outlasted.
    bool outlasting(const std::function<void()>& work);
    std::vector<CacheEntry> select(std::string_view condition, std::initializer_list<Database::Value> values);
    std::size_t remove_named(const util::Strings& names);

    const Layout& m_layout;
    std::recursive_mutex m_mutex;
    std::optional<Database> m_database;
    std::atomic<bool> m_is_open = false;
    std::function<void(const util::Error&)> m_on_damage;
    std::chrono::steady_clock::time_point m_next_warning;
    std::mutex m_uses_mutex;
    std::map<std::string, std::int64_t> m_uses;
};

} // namespace mirror::store
