#include "mirror/serve/cache/cache_snapshot.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/net/policy/rules.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/cached.hpp"
#include "mirror/store/withdrawal.hpp"
#include "mirror/util/gzip.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

/// The entry that stands for each URL: the newest of those that can be decoded.
std::map<std::string, store::CacheEntry> best_by_url(std::vector<store::CacheEntry> entries) {
    std::stable_partition(entries.begin(), entries.end(), [](const auto& entry) {
        return util::has({"", "identity", "gzip", "x-gzip"},
                         util::to_lower(http::Headers::parse(entry.headers).get("Content-Encoding")));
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

/// As far as the cache has the entries.
Destination follow_redirects(const store::CacheEntry& first,
                             const std::map<std::string, store::CacheEntry>& by_url) {
    Destination end = {&first, first.is_secure};
    for (int redirects = 0; redirects < policy::k_most_redirects; ++redirects) {
        const auto target = policy::redirect_target(serve::dated_of(*end.entry).response,
                                                    util::Url::parse(end.entry->url).value());
        const auto next = target ? by_url.find(policy::cache_key(*target)) : by_url.end();
        if (next == by_url.end()) {
            break;
        }
        end = {&next->second, end.is_secure && next->second.is_secure};
    }
    return end;
}

} // namespace

CacheSnapshot::CacheSnapshot(store::Store& store, const std::string& name, util::Progress& progress)
    : m_cache(store.cache), m_scratch(store.layout) {
    m_snapshot.name = name;
    m_snapshot.description = "What a caching mirror held";
    m_snapshot.created = util::timestamp();
    for (const auto& key : m_cache.repository_keys()) {
        if (auto cached = m_cache.repository(key); cached && !store::is_withdrawn(*cached)) {
            m_snapshot.repositories.push_back(cached->record);
            m_repositories.push_back(std::move(*cached));
        }
    }

    // A snapshot keeps the final bytes under the first URL, so a redirect becomes a file of its own.
    const auto entries = best_by_url(m_cache.all_entries());
    std::map<std::string, model::File> files;
    for (const auto& [url, first] : entries) {
        const auto [entry, is_secure] = follow_redirects(first, entries);
        // A bundle's packages make their own index, which lists only what is there.
        if (entry->status != 200 || policy::is_python_index(entry->url)) {
            continue;
        }
        try {
            if (!files.contains(entry->name)) {
                files.emplace(entry->name, freeze(*entry));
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

model::File CacheSnapshot::freeze(const store::CacheEntry& entry) {
    const auto headers = http::Headers::parse(entry.headers);
    const auto encoding = util::to_lower(headers.get("Content-Encoding"));
    const bool is_gzip = encoding == "gzip" || encoding == "x-gzip";
    if (!encoding.empty() && encoding != "identity" && !is_gzip) {
        throw util::Error(fmt::format("it is held only in the encoding {}", encoding));
    }
    if (const auto damage = store::blob_damage(m_cache.blob_of(entry), store::Depth::deep)) {
        throw util::Error(*damage);
    }
    model::File file;
    file.origin = entry.url;
    file.sha256 = entry.sha256;
    file.python = entry.python;
    for (const auto* name : policy::k_headers_of_file) {
        if (const auto value = headers.get(name);
            !value.empty() &&
            std::all_of(value.begin(), value.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
            file.headers[name] = value;
        }
    }

    const auto copy = m_scratch.path() / entry.name;

    // A .tar.gz that is labelled gzip is no more encoded than it is meant to be.
    if (is_gzip && !address::archive_extension(util::Url::parse(entry.url).value()).ends_with("gz")) {
        auto decoded = util::File::create(copy);
        util::GzipDecoder decoder(decoded.sink());
        util::File::open(m_cache.path_of(entry)).copy_to([&](std::string_view bytes) {
            decoder.write(bytes);
        });
        decoder.finish();
        file.sha256 = util::digest_file(decoded).at("sha256");
    } else {
        fs::link_or_copy(m_cache.path_of(entry), copy);
    }
    file.size = fs::file_size(copy);
    fs::rename(copy, m_scratch.path() / file.sha256);
    return file;
}

bundle::Content CacheSnapshot::content() const {
    return {[this](const model::File& file) { return m_scratch.path() / file.sha256; },
            [this](const model::Repository& repository) {
                return m_cache.folder_of(repository.key()) / "objects";
            }};
}

} // namespace mirror::cache
