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
    CacheEviction(CacheDatabase& database, CacheEntries& entries, CacheRepositories& repositories)
        : m_database(database), m_entries(entries), m_repositories(repositories) {}

    /// Notes a use of an entry's name or a repository's key, in memory until the next `save_uses`.
    void touch(const std::string& name_or_key);
    void save_uses();
    CacheUsage usage();
    /// Passes over repositories that are in use. Returns what the rest take.
    std::uint64_t shrink_to(std::uint64_t bytes);

private:
    CacheDatabase& m_database;
    CacheEntries& m_entries;
    CacheRepositories& m_repositories;
    std::mutex m_uses_mutex;
    std::map<std::string, std::int64_t> m_uses;
};

} // namespace mirror::store
