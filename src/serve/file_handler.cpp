#include "mirror/serve/file_handler.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/decoding.hpp"
#include "mirror/store/retry_if_changed.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::serve {

namespace {

/// The URL, and then the others whose content is the same.
std::vector<util::Url> equivalent_urls(const Route& route) {
    auto urls = address::other_archive_spellings(route.url);
    urls.insert(urls.begin(), route.url);
    // What came over http never answers for https. A /fetch/ request names no scheme.
    if (auto other = route.url; !other.is_https() || route.kind == Route::Kind::fetch) {
        other.scheme = other.is_https() ? "http" : "https";
        urls.push_back(std::move(other));
    }
    return urls;
}

} // namespace

std::optional<Reply> FileHandler::answer_from_snapshots(const Query& query) const {
    auto& store = m_holdings.store;
    const store::HeaderOf header_of = [&](const std::string& name) {
        return query.request.headers.get(name);
    };
    return store::retry_if_changed(store.index, [&] {
        auto file = store.find_file(query.route.url, m_holdings.scope, header_of);
        if (!file && query.route.kind == Route::Kind::fetch) { // Such a request names no scheme.
            auto plain = query.route.url;
            plain.scheme = "http";
            file = store.find_file(plain, m_holdings.scope, header_of);
        }
        return file ? std::optional(send(query, *file)) : std::nullopt;
    });
}

Reply FileHandler::send(const Query& query, const model::File& file) const {
    if (!is_reading(query.request)) {
        return read_only_reply();
    }
    return file_reply(query.request, file,
                      m_holdings.store.content.open_file(file, store::Check::digest_once));
}

std::optional<Cached> FileHandler::open(store::CacheEntry entry) const {
    auto& cache = m_holdings.store.cache;
    std::optional<store::Content> content;
    try {
        content = cache.entries.open(entry, store::Check::digest_once);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        throw error.about("the cached copy of " + address::redact_text(entry.url) + " is damaged",
                          "A caching daemon fetches it again. `mirror check --repair` drops it.");
    }
    if (!content) {
        return std::nullopt;
    }
    cache.eviction.touch(entry.name);
    return Cached{std::move(entry), std::move(*content)};
}

std::optional<Cached> FileHandler::find_cached(const util::Url& url, const http::Headers& request) const {
    if (!m_holdings.includes_cache) {
        return std::nullopt;
    }
    for (auto& entry : m_holdings.store.cache.entries.of_url(policy::cache_key(url))) {
        if (policy::selects(request, entry.headers, entry.variant)) {
            return open(std::move(entry));
        }
    }
    return std::nullopt;
}

std::optional<Cached> FileHandler::find_decoded(const util::Url& url, http::Headers request) const {
    request.set("Accept-Encoding", "gzip, x-gzip");
    auto cached = find_cached(url, request);
    if (!cached || !is_labelled_gzip(cached->entry)) {
        return std::nullopt;
    }
    auto& [entry, content] = *cached;
    if (needs_decoding(entry)) {
        const util::TempFolder folder(m_scratch);
        content = {decode_body(content, folder.path() / "decoded", entry), content.stamp};
    }
    entry.headers.remove("Content-Encoding");
    entry.headers.remove("ETag");
    return cached;
}

std::optional<Cached> FileHandler::find_equivalent(const Route& route, const http::Headers& request) const {
    const auto urls = equivalent_urls(route);
    for (const auto& url : urls) {
        auto cached = find_cached(url, request);
        cached = cached ? std::move(cached) : find_decoded(url, request);
        // Another spelling's redirect may lead back here.
        if (cached && (&url == &urls.front() || cached->entry.is_content())) {
            return cached;
        }
    }
    return std::nullopt;
}

bool FileHandler::holds(const util::Url& url) const {
    return m_holdings.store.find_file(url, m_holdings.scope) || find_cached(url, {});
}

} // namespace mirror::serve
