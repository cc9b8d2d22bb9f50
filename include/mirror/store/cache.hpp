#pragma once

#include "mirror/store/cache_entries.hpp"
#include "mirror/store/cache_repositories.hpp"

namespace mirror::store {

struct CacheUsage {
    std::uint64_t entries = 0;
    std::uint64_t repositories = 0;
    std::uint64_t bytes = 0;
};

/// Keeps the cache within a size, by removing what was used least recently.
class CacheEviction {
public:
    CacheEviction(CacheDatabase& database, CacheEntries& entries, CacheRepositories& repositories,
                  Copies& copies, Remote* remote)
        : m_database(database), m_entries(entries), m_repositories(repositories), m_copies(copies),
          m_remote(remote) {}

    /// Notes a use of an entry's or a copy's name, or a repository's key, in memory until the next
    /// `save_uses`.
    void touch(const std::string& name_or_key);
    void save_uses();
    CacheUsage usage();
    /// Evicts down to `bytes`, but skips what is in use. Returns the committed size that remains.
    std::uint64_t shrink_to(std::uint64_t bytes);

    /// What eviction could free if nothing were in use.
    std::uint64_t committed_bytes();

private:
    bool has_unsaved_use(const std::string& name);

    CacheDatabase& m_database;
    CacheEntries& m_entries;
    CacheRepositories& m_repositories;
    Copies& m_copies;
    Remote* m_remote;
    std::mutex m_shrinking;
    std::mutex m_uses_mutex;
    std::map<std::string, std::int64_t> m_uses;
};

/// What the daemon fetched on demand, under cache/. It has a database of its own, so that its traffic never
/// holds up the snapshots, and it can be deleted whole. Safe to use from several threads and processes.
class Cache {
public:
    Cache(const Layout& layout, util::OnWarning on_warning, Remote* remote)
        : database(layout, std::move(on_warning)), entries(layout, database, copies, remote),
          repositories(layout, database, remote), eviction(database, entries, repositories, copies, remote),
          m_layout(layout) {}

    /// Empties the cache without reading cache.db, which is set aside.
    void reset();
    /// Visits each file and folder that a crash left without a row. Work in progress is never visited.
    void for_each_leftover(const std::function<void(const util::Path&)>& visit);

    /// Remembers a host whose downloads took a login and so were not kept, for an export to warn of.
    void note_private_host(const std::string& host);
    util::Strings private_hosts() const;

    /// Empty unless the store is the local copy of a bucket.
    Copies copies;
    CacheDatabase database;
    CacheEntries entries;
    CacheRepositories repositories;
    CacheEviction eviction;

private:
    const Layout& m_layout;
};

} // namespace mirror::store
