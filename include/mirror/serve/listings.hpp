#pragma once

#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/store/cache_entries.hpp"

// Any client can pull any file through the cache, so a cached package belongs only to an index whose own page
// links to it. These functions block.

namespace mirror::serve {

struct ListedEntry {
    store::CacheEntry entry;
    ecosystems::ListedFile link;
};

/// The content, in each variant, that the cache has at a URL or at the end of its redirects. The newest is
/// first.
std::vector<store::CacheEntry> entries_behind(store::CacheEntries& entries, util::Url url);

/// The cached packages that a package's page links to. `page` describes `body`, and is from `url`.
std::vector<ListedEntry> entries_listed_in(store::CacheEntries& entries,
                                           const ecosystems::Ecosystem& ecosystem, const util::Url& url,
                                           const model::Response& page, const util::FileSlice& body);

/// The same for whatever pages are cached at `url`, less any package that has other bytes than they list.
/// Each has the pages' facts among its attributes.
std::vector<store::CacheEntry>
entries_listed_at(store::CacheEntries& entries, const ecosystems::Ecosystem& ecosystem, const util::Url& url);

} // namespace mirror::serve
