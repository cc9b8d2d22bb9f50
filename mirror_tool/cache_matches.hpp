#pragma once

#include "mirror/store/cache_browser.hpp"
#include "mirror/util/text.hpp"

// What `list --cache` and `remove --match` share.

namespace mirror::tool {

/// Counts what a glob has matched.
struct CacheMatches {
    /// Returns false for what took a login, whose URL is not shown.
    bool add(const store::CachedItem& item);

    bool is_empty() const { return repositories + files == 0; }
    /// "1 repository and 2 files, 3.0 MiB".
    std::string describe() const;

    std::size_t repositories = 0;
    std::size_t files = 0;
    /// Those of the files that took a login.
    std::size_t unlisted = 0;
    std::uint64_t bytes = 0;
};

/// Says that nothing matches, and how a glob is written.
util::Error no_cache_match(const std::string& glob);

} // namespace mirror::tool
