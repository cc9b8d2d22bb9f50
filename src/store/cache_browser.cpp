#include "mirror/store/cache_browser.hpp"

namespace mirror::store {
namespace {

bool matches_cached_url(const std::string& glob, const std::string& key) {
    std::string url = key;
    if (std::string_view plain = key;
        util::consume_prefix(plain, "login+")) { // Such a key spells its port out.
        url = util::Url::parse(plain).value().str();
    }
    url = util::contains(glob, "://") ? url : std::string(util::cut(url, "://").after);
    // People write +cpu for %2Bcpu, and a model's name in any case.
    const auto lower = util::to_lower(glob);
    return util::matches_glob(lower, util::to_lower(url)) ||
           (util::contains(url, "%") && util::matches_glob(lower, util::to_lower(util::percent_decode(url))));
}

} // namespace

CachedItem CachedItem::of(const std::vector<CacheEntry>& entries) {
    CachedItem item = {entries.at(0).url, 0, entries.at(0)};
    for (const auto& entry : entries) {
        item.size += entry.size;
    }
    return item;
}

CachedItem CachedItem::of(model::Repository repository, std::uint64_t size, bool is_withdrawn) {
    auto key = repository.key();
    return {std::move(key), size, std::nullopt, std::move(repository), is_withdrawn};
}

bool CachedItem::matches(const std::string& glob) const {
    if (!repository) {
        return matches_cached_url(glob, key);
    }
    std::string_view bare = url();
    util::consume_suffix(bare, "/");
    util::consume_suffix(bare, ".git");
    // The key is in lower case on a forge.
    for (const auto& name : {std::string(bare), std::string(util::cut(bare, "://").before) + "://" + key}) {
        for (const auto* ending : {"", "/", ".git"}) {
            if (matches_cached_url(glob, name + ending)) {
                return true;
            }
        }
    }
    return false;
}

void CacheBrowser::for_each_url(std::string after, const std::function<bool(const std::string&)>& visit) {
    for (;;) {
        util::Strings urls;
        m_cache.database.tolerating_damage([&] { // This reads only an index.
            m_cache.database.read("SELECT DISTINCT url FROM entries WHERE url > ? ORDER BY url LIMIT 1000",
                                  {after}, [&](const auto& row) { urls.push_back(row.text(0)); });
        });
        if (urls.empty() || !std::ranges::all_of(urls, visit)) {
            return;
        }
        after = urls.back();
    }
}

std::optional<CachedItem> CacheBrowser::file(const std::string& url) {
    const auto entries = m_cache.entries.of_url(url);
    return entries.empty() ? std::nullopt : std::optional(CachedItem::of(entries));
}

std::optional<CachedItem> CacheBrowser::repository(const std::string& key) {
    auto found = m_cache.repositories.find(key);
    std::uint64_t size = 0;
    m_cache.database.read("SELECT cost FROM repositories WHERE key = ?", {key},
                          [&](const auto& row) { size = row.size(0); });
    return found ? std::optional(CachedItem::of(found->record, size, found->is_withdrawn())) : std::nullopt;
}

void CacheBrowser::for_each_match(const std::string& glob, const VisitCached& visit) {
    for (const auto& key : m_cache.repositories.keys()) {
        if (const auto item = repository(key); item && item->matches(glob)) {
            visit(*item);
        }
    }
    for_each_url("", [&](const std::string& url) {
        if (const auto item = matches_cached_url(glob, url) ? file(url) : std::nullopt) {
            visit(*item);
        }
        return true;
    });
}

} // namespace mirror::store
