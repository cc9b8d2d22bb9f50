#include "mirror/serve/cache/cache_snapshot.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/file_handler.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

/// Picks one entry for each URL: the newest that can be decoded.
std::map<std::string, store::CacheEntry> best_by_url(std::vector<store::CacheEntry> entries) {
    std::stable_partition(entries.begin(), entries.end(), [](const auto& entry) {
        return util::has({"", "identity", "gzip", "x-gzip"},
                         util::to_lower(entry.headers.get("Content-Encoding")));
    });
    std::map<std::string, store::CacheEntry> best;
    for (const auto& entry : entries) {
        best.emplace(entry.url, entry);
    }
    return best;
}

struct Destination {
    const store::CacheEntry* entry;
    /// No step of the way was over plain http.
    bool is_secure;
};

/// Stops at a redirect whose target is not cached.
Destination follow_redirects(const store::CacheEntry& first,
                             const std::map<std::string, store::CacheEntry>& by_url) {
    Destination end = {&first, first.secure};
    for (int redirects = 0; redirects < policy::k_most_redirects; ++redirects) {
        const auto target =
            policy::redirect_target(end.entry->head(), util::Url::parse(end.entry->url).value());
        const auto next = target ? by_url.find(policy::cache_key(*target)) : by_url.end();
        if (next == by_url.end()) {
            break;
        }
        end = {&next->second, end.is_secure && next->second.secure};
    }
    return end;
}

} // namespace

CacheSnapshot::CacheSnapshot(store::Store& store, const std::string& name, util::Progress& progress)
    : m_cache(store.cache), m_scratch(store.layout) {
    m_snapshot.name = name;
    m_snapshot.description = "What a caching mirror held";
    m_snapshot.created = util::timestamp();
    for (const auto& key : m_cache.repositories.keys()) {
        if (auto cached = m_cache.repositories.find(key); cached && !cached->is_withdrawn()) {
            m_snapshot.repositories.push_back(cached->record);
            m_repositories.push_back(std::move(*cached));
        }
    }

    // A snapshot keeps the final bytes under the first URL, so a redirect becomes a file of its own.
    const auto entries = best_by_url(m_cache.entries.all());
    std::map<std::string, model::File> files;
    for (const auto& [url, first] : entries) {
        const auto [entry, is_secure] = follow_redirects(first, entries);
        // A bundle's packages make their own index, which lists only what is there.
        if (entry->status != 200 || ecosystems::is_generated_page(util::Url::parse(entry->url).value())) {
            continue;
        }
        try {
            if (!files.contains(entry->name)) {
                files.emplace(entry->name, to_file(*entry));
            }
            auto& file = m_snapshot.files.emplace_back(files.at(entry->name));
            file.urls = {url};
            file.secure = is_secure;
            if (!is_secure && url.starts_with("https:")) {
                progress.warn(
                    fmt::format("{} came over plain http, so the bundle serves it for http:// only", url));
            }
        } catch (const util::Error& error) {
            progress.warn(fmt::format("left out: {}: {}", url, error.what()));
            m_snapshot.omissions.push_back({url, error.what(), true});
        }
    }
    if (m_snapshot.files.empty() && m_snapshot.repositories.empty()) {
        throw util::Error("the cache holds nothing to export",
                          "`mirror serve --mode cache` fills it as clients download. Check --store.");
    }
}

model::File CacheSnapshot::to_file(const store::CacheEntry& entry) {
    const auto encoding = util::to_lower(entry.headers.get("Content-Encoding"));
    if (!encoding.empty() && encoding != "identity" && !serve::is_labelled_gzip(entry)) {
        throw util::Error(fmt::format("it is held only in the encoding {}", encoding));
    }
    const auto content = m_cache.entries.open(entry, store::Check::digest);
    if (!content) {
        throw util::Error("it was evicted or replaced meanwhile");
    }
    model::File file;
    static_cast<model::Response&>(file) = entry;
    file.origin = entry.url;
    file.make_plain();

    const auto copy = m_scratch.path() / entry.name;
    if (serve::needs_decoding(entry)) {
        serve::decode_body(*content, copy, file);
    } else {
        m_cache.entries.link(entry, copy);
    }
    fs::rename(copy, m_scratch.path() / file.sha256);
    return file;
}

store::Content CacheSnapshot::open(const std::string& sha256, std::uint64_t size, store::Check check) {
    return m_blobs.open({m_scratch.path() / sha256, sha256, size}, check);
}

util::Path CacheSnapshot::git_objects(const std::string& repository_key) const {
    return m_cache.repositories.git_objects(repository_key);
}

} // namespace mirror::cache
