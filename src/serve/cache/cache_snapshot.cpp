#include "mirror/serve/cache/cache_snapshot.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/net/policy/content.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/cache/public_url.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/serve/listings.hpp"

#include <fmt/core.h>

#include <set>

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
        if (is_public_url(entry.url)) {
            best.emplace(entry.url, entry);
        }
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

/// The repository whose refs a URL asks for, if it does.
std::optional<address::RepositoryUrl> repository_at(const std::string& url) {
    const auto halves = util::cut(url, "/info/refs?");
    return halves.found ? address::RepositoryUrl::parse(halves.before) : std::nullopt;
}

/// A bundle serves a repository whatever the scheme, and the cache did not.
void warn_of_plain_http(const std::string& repository, util::Progress& progress) {
    progress.warn(
        fmt::format("{} came over plain http, and the bundle serves it for https:// too", repository));
}

/// Adds the old URL of each repository that has moved, as a mirror of the new one.
void add_old_names(std::vector<model::Repository>& repositories,
                   const std::map<std::string, store::CacheEntry>& by_url, util::Progress& progress) {
    std::map<std::string, model::Repository*> by_key;
    for (auto& repository : repositories) {
        by_key[repository.key()] = &repository;
    }
    for (auto next = by_url.rbegin(); next != by_url.rend(); ++next) { // So that https comes first, and wins.
        const auto& [url, entry] = *next;
        const auto old = repository_at(url);
        const auto end = old ? follow_redirects(entry, by_url) : Destination();
        const auto moved = old ? repository_at(end.entry->headers.get("Location")) : std::nullopt;
        if (moved && by_key.contains(moved->key()) &&
            by_key.emplace(old->key(), by_key.at(moved->key())).second) {
            by_key.at(moved->key())->urls.push_back(old->str());
            if (!end.is_secure) {
                warn_of_plain_http(old->str(), progress);
            }
        }
    }
}

/// The URLs of the indexes that list a cached package, and what they say of it.
struct Listings {
    util::Strings indexes;
    std::map<std::string, std::string> attributes;
};

/// By the name of the package's entry.
std::map<std::string, Listings> package_sources(store::CacheEntries& entries,
                                                const std::map<std::string, store::CacheEntry>& by_url) {
    std::map<std::string, std::set<std::string>> ecosystems_by_name;
    for (const auto& [url, entry] : by_url) {
        if (entry.package) {
            ecosystems_by_name[entry.package->name].insert(entry.package->ecosystem);
        }
    }
    std::map<std::string, Listings> sources;
    for (const auto& [text, entry] : by_url) {
        const auto page = util::Url::parse(text).value();
        const auto found = ecosystems_by_name.find(std::string(ecosystems::UrlPath(page).from_end(0)));
        if (found == ecosystems_by_name.end() || !page.path.ends_with('/')) {
            continue;
        }
        for (const auto& name : found->second) {
            const auto* row = ecosystems::find(name);
            for (const auto& listed : row != nullptr && row->read_index != nullptr
                                          ? serve::entries_listed_at(entries, *row, page)
                                          : std::vector<store::CacheEntry>()) {
                util::add_once(sources[listed.name].indexes, page.resolve("..").value().str());
                sources[listed.name].attributes = listed.package.value().attributes;
            }
        }
    }
    return sources;
}

/// For each index but the first, adds a copy of the last file under that one's page.
void add_to_other_indexes(std::vector<model::File>& files, const util::Strings& indexes,
                          const std::map<std::string, store::CacheEntry>& by_url) {
    for (std::size_t i = 1; i < indexes.size(); ++i) {
        auto copy = files.back();
        auto& package = copy.package.value();
        package.source = indexes[i];
        copy.urls = {policy::cache_key(util::Url::parse(fmt::format("{}{}/{}", indexes[i], package.name,
                                                                    util::percent_encode(package.filename)))
                                           .value())};
        if (!by_url.contains(copy.urls[0])) {
            files.push_back(std::move(copy));
        }
    }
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
            if (cached->record.origin.starts_with("http:")) {
                warn_of_plain_http(cached->record.origin, progress);
            }
            m_repositories.push_back(std::move(*cached));
        }
    }

    // A snapshot keeps the final bytes under the first URL, so a redirect becomes a file of its own.
    const auto entries = best_by_url(m_cache.entries.all());
    add_old_names(m_snapshot.repositories, entries, progress);
    const auto sources = package_sources(m_cache.entries, entries);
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
            if (const auto source = sources.find(entry->name); source == sources.end()) {
                // A client merely pulled it, so no index may offer it. A hub's is only for its own name.
                if (!ecosystems::is_from_hub(file.package) || &first != entry) {
                    file.package.reset();
                }
            } else {
                file.package->attributes = source->second.attributes;
                file.package->source = source->second.indexes.at(0);
                if (&first == entry) {
                    add_to_other_indexes(m_snapshot.files, source->second.indexes, entries);
                }
            }
            if (!is_secure && url.starts_with("https:")) {
                progress.warn(
                    fmt::format("{} came over plain http, so the bundle serves it for http:// only", url));
            }
        } catch (const util::Error& error) {
            progress.warn(fmt::format("left out: {}: {}", url, error.what()));
            m_snapshot.omissions.push_back({url, error.what(), true});
        }
    }
    const auto private_hosts = m_cache.private_hosts();
    for (const auto& host : private_hosts) {
        progress.warn(fmt::format("left out: what clients fetched from {} with a login, since the cache does "
                                  "not share it; use `mirror record` or `mirror pack` for that",
                                  host));
    }
    if (m_snapshot.files.empty() && m_snapshot.repositories.empty() && private_hosts.empty()) {
        throw util::Error("the cache holds nothing to export",
                          "`mirror serve --mode cache` fills it as clients download. Check --store.");
    }
}

model::File CacheSnapshot::to_file(const store::CacheEntry& entry) {
    const auto encoding = util::to_lower(entry.headers.get("Content-Encoding"));
    if (!encoding.empty() && encoding != "identity" && !serve::is_labelled_gzip(entry)) {
        throw util::Error(fmt::format("it is held only in the encoding {}", encoding));
    }
    const auto content = m_cache.entries.open(entry, store::Check::size);
    if (!content) {
        throw util::Error("it was evicted or replaced meanwhile");
    }
    const auto digests = util::digest_file(*content).chunks;
    if (digests.sha256 != entry.sha256) {
        throw util::Error("its stored bytes do not match their SHA-256");
    }
    const auto url = util::Url::parse(entry.url).value();
    // Older versions kept such pages.
    const auto start = content->part(0, policy::k_sniffed_size).read();
    if (policy::is_web_page(start, entry.headers.get("Content-Type")) &&
        policy::judge_body(url, ecosystems::classify(url), entry.headers, start) == policy::Verdict::wrong) {
        throw util::Error("it is a web page, and not the file");
    }
    model::File file;
    static_cast<model::Response&>(file) = entry;
    file.set_digests(digests);
    file.origin = entry.url;
    file.make_plain();

    const auto copy = m_scratch.path() / entry.name;
    if (serve::needs_decoding(entry)) {
        serve::decode_body(*content, copy, file);
    } else {
        m_cache.entries.link(entry, copy);
    }
    const auto blob = blob_of(file.sha256, file.size);
    fs::rename(copy, blob.path);
    store::save_chunk_digests(blob.digests_file, file.chunk_digests());
    return file;
}

store::Blob CacheSnapshot::blob_of(const std::string& sha256, std::uint64_t size) const {
    return {m_scratch.path() / sha256, sha256, size, m_scratch.path() / (sha256 + ".chunks")};
}

store::Content CacheSnapshot::open(const std::string& sha256, std::uint64_t size, store::Check check) {
    return m_blobs.open(blob_of(sha256, size), check);
}

util::Path CacheSnapshot::git_objects(const std::string& repository_key) const {
    return m_cache.repositories.git_objects(repository_key);
}

} // namespace mirror::cache
