#include "cache_matches.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/serve/cache/public_url.hpp"

#include <fmt/core.h>

namespace mirror::tool {

bool CacheMatches::add(const store::CachedItem& item) {
    const bool is_public = item.repository || cache::is_public_url(item.key);
    ++(item.repository ? repositories : files);
    unlisted += is_public ? 0U : 1U;
    bytes += item.size;
    return is_public;
}

std::string CacheMatches::describe() const {
    return fmt::format("{} and {}{}, {}", util::count_of(repositories, "repository", "repositories"),
                       util::count_of(files, "file"),
                       unlisted > 0 ? fmt::format(" ({} not named, for having taken a login)", unlisted) : "",
                       util::human_size(bytes));
}

util::Error no_cache_match(const std::string& glob) {
    if (glob == "*") {
        return util::Error("the cache is empty", "`mirror serve --mode cache` fills it. Check --store.");
    }
    return util::Error(fmt::format(R"(nothing in the cache matches "{}")", address::redact_text(glob)),
                       "A glob must match the whole URL, as 'files.example/*' and '*torch*' do. Snapshots "
                       "are not searched.");
}

} // namespace mirror::tool
