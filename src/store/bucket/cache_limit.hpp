#pragma once

#include "shared_cache.hpp"

namespace mirror::bucket {

/// Keeps the bucket's cache within a size, by deleting the records that were written longest ago. A daemon
/// that serves an old one writes it again. For one thread at a time.
class CacheLimit {
public:
    CacheLimit(Bucket& bucket, SharedCache& cache) : m_bucket(bucket), m_cache(cache) {}

    /// Queues the records that this daemon has served and that are near their turn. `listing` is the latest
    /// sync's.
    void keep_used(const std::vector<Object>& listing, std::uint64_t limit);
    /// Does nothing unless the cache is over the limit, or it is time to look for bodies that no record
    /// names.
    void enforce(std::uint64_t limit);

private:
    using Clock = std::chrono::steady_clock;

    Bucket& m_bucket;
    SharedCache& m_cache;
    std::int64_t m_uses_seen_until = store::CacheDatabase::now();
    Clock::time_point m_next_search = Clock::now();
    /// The keys that no record named at the last search.
    std::set<std::string> m_orphans;
};

/// The cache's bodies and chunk digests that no record names. The newest may be about to get theirs.
std::vector<Object> find_orphans(Bucket& bucket, SharedCache& cache);

} // namespace mirror::bucket
