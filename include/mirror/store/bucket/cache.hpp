#pragma once

#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/cache_browser.hpp"
#include "mirror/util/progress.hpp"

// What commands do with the bucket's cache. All the variants of a URL count as one entry.

namespace mirror::bucket {

store::CacheUsage cache_usage(const Replica& replica);

/// These two are about a URL's responses and a repository together. Either may be empty.
bool is_cached(const Replica& replica, const std::string& url, const std::string& repository_key);
void remove_cached(const Replica& replica, const std::string& url, const std::string& repository_key);

/// These two read every record, in no order. The second visits what it has removed.
void for_each_match(const Replica& replica, const std::string& glob, const store::VisitCached& visit);
void remove_matches(const Replica& replica, const std::string& glob, const store::VisitCached& visit);

/// These two copy a whole cache, and count what they copied. They leave out what is damaged, with a warning.
store::CacheUsage push_cache(const Replica& replica, store::Store& source, util::Progress& progress);
store::CacheUsage pull_cache(const Replica& replica, store::Store& target, util::Progress& progress);

} // namespace mirror::bucket
