#pragma once

#include "mirror/store/cache.hpp"

namespace mirror::store {

/// A repository in the cache, or all the responses of one URL.
struct CachedItem {
    /// `entries` are a URL's, with the newest first.
    static CachedItem of(const std::vector<CacheEntry>& entries);
    static CachedItem of(model::Repository repository, std::uint64_t size, bool is_withdrawn);

    /// `glob` is as a policy::Rule's. A repository matches with or without ".git" or "/" at its end.
    bool matches(const std::string& glob) const;

    /// The URL as the cache has it, or the repository's key.
    std::string key;
    std::uint64_t size = 0;
    /// One of these two is set. The response is the newest.
    std::optional<CacheEntry> response{};
    std::optional<model::Repository> repository{};
    bool is_withdrawn = false;

    const std::string& url() const { return repository ? repository->urls.at(0) : key; }
};

using VisitCached = std::function<void(const CachedItem&)>;

/// Goes through a cache of any size. It reads in short batches, so it holds up neither look-ups nor commits.
class CacheBrowser {
public:
    explicit CacheBrowser(Cache& cache) : m_cache(cache) {}

    /// Visits the committed URLs that sort after `after`, in order, until `visit` returns false.
    void for_each_url(std::string after, const std::function<bool(const std::string&)>& visit);
    /// These return nothing for what has gone meanwhile.
    std::optional<CachedItem> file(const std::string& url);
    std::optional<CachedItem> repository(const std::string& key);

    /// The repositories that match, and then the files. `visit` may remove them.
    void for_each_match(const std::string& glob, const VisitCached& visit);

private:
    Cache& m_cache;
};

} // namespace mirror::store
