#include "mirror/serve/file_handler.hpp"

#include "mirror/net/http/range.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/lfs_handler.hpp"
#include "mirror/store/retry_if_changed.hpp"
#include "package_index.hpp"
#include "stand_in.hpp"

#include <fmt/core.h>

namespace mirror::serve {

std::optional<Reply> FileHandler::answer(const Query& query) {
    if (LfsBatch::is_asked_for(query)) {
        return LfsBatch(query).answer(query, [this](const util::Url& url) { return holds(url); });
    }
    auto reply = answer_from_snapshots(query);
    // The index comes before cached pages, which list packages that are not held.
    reply = reply ? std::move(reply) : answer_from_index(query);
    if ((reply && reply->outcome != Outcome::miss && reply->outcome != Outcome::probe) ||
        query.route.kind == Route::Kind::page || !is_reading(query.request)) {
        return reply;
    }
    auto cached = find_stand_in(query.route, query.request.headers);
    return cached ? cached_reply(query.request, std::move(*cached)) : std::move(reply);
}

std::optional<Reply> FileHandler::answer_from_snapshots(const Query& query) {
    if (query.route.kind == Route::Kind::page) {
        return std::nullopt;
    }
    return store::retry_if_changed(m_holdings.store.index, [&] { return find_and_send_file(query); });
}

std::optional<Reply> FileHandler::answer_from_index(const Query& query) {
    const auto path = parse_index_path(query.route.url);
    if (!path || !is_reading(query.request)) {
        return std::nullopt;
    }
    if (path->filename.empty()) {
        return project_page(m_holdings, query, *path);
    }
    return store::retry_if_changed(m_holdings.store.index,
                                   [&] { return find_and_send_package(query, *path); });
}

std::optional<Reply> FileHandler::find_and_send_file(const Query& query) {
    auto& store = m_holdings.store;
    const store::HeaderOf header_of = [&](const std::string& name) {
        return query.request.headers.get(name);
    };
    auto file = store.find_file(query.route.url, m_holdings.scope, header_of);
    if (!file && query.route.kind == Route::Kind::fetch) { // Such a request names no scheme.
        auto plain = query.route.url;
        plain.scheme = "http";
        file = store.find_file(plain, m_holdings.scope, header_of);
    }
    if (!file) {
        return std::nullopt;
    }
    auto reply = send(query, *file);
    reply.made_from = {store.layout.blob(file->sha256), {}};
    return reply;
}

std::optional<Reply> FileHandler::find_and_send_package(const Query& query, const IndexPath& path) {
    const auto packages = packages_of(m_holdings, path.project);
    const auto found = packages.find(path.filename);
    const bool wants_https = query.route.kind == Route::Kind::mirrored && query.route.url.is_https();
    if (found == packages.end() || (wants_https && !found->second.file.answers_https())) {
        return std::nullopt;
    }
    if (!found->second.entry) {
        return send(query, found->second.file);
    }
    auto cached = open(*found->second.entry);
    return cached ? std::optional(cached_reply(query.request, std::move(*cached))) : std::nullopt;
}

std::optional<Cached> FileHandler::open(store::CacheEntry entry) {
    auto& cache = m_holdings.store.cache;
    try {
        const auto blob = cache.blob_of(entry);
        auto file = m_blobs.open(blob, entry.url);
        cache.touch(entry.name);
        auto dated = dated_of(entry);
        return Cached{std::move(entry), std::move(dated), std::move(file), blob.path};
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        return std::nullopt; // Evicted just now, or damaged. The next fetch replaces it.
    }
}

std::optional<Cached> FileHandler::find_cached(const util::Url& url, const http::Headers& request) {
    for (auto& entry : m_holdings.includes_cache ? m_holdings.store.cache.entries_for(policy::cache_key(url))
                                                 : std::vector<store::CacheEntry>()) {
        if (policy::selects(request, http::Headers::parse(entry.headers), entry.variant)) {
            return open(std::move(entry));
        }
    }
    return std::nullopt;
}

std::optional<Cached> FileHandler::find_stand_in(const Route& route, const http::Headers& request) {
    auto urls = equivalent_urls(route.url, route.kind == Route::Kind::fetch);
    urls.insert(urls.begin(), route.url);
    auto taking_gzip = request;
    taking_gzip.set("Accept-Encoding", "gzip, x-gzip");
    for (const auto& url : urls) {
        auto cached = find_cached(url, request);
        if (auto encoded = cached ? std::nullopt : find_cached(url, taking_gzip)) {
            cached = without_encoding(std::move(*encoded), m_scratch);
        }
        // A twin's redirect may lead back here.
        if (cached && (&url == &urls.front() || cached->entry.status == 200)) {
            return cached;
        }
    }
    return std::nullopt;
}

bool FileHandler::holds(const util::Url& url) {
    return m_holdings.store.find_file(url, m_holdings.scope) || find_cached(url, {});
}

void FileHandler::mark_verified(const store::CacheEntry& entry) {
    m_blobs.mark_verified(m_holdings.store.cache.path_of(entry));
}

Reply FileHandler::send(const Query& query, const model::File& file) {
    if (!is_reading(query.request)) {
        return read_only_reply();
    }
    auto opened = m_blobs.open(store::blob_of(m_holdings.store.layout, file), file.urls.at(0));
    if (file.replay) {
        return replayed_reply(query.request, file, std::move(opened));
    }
    const auto stored = [&](const std::string& name) {
        return file.headers.contains(name) ? file.headers.at(name) : "";
    };
    const http::Representation representation = {file.size, fmt::format("\"{}\"", file.sha256),
                                                 stored("Last-Modified")};
    const auto portion = http::choose_portion(query.request, representation);

    Reply reply = {Outcome::hit,
                   {200,
                    {},
                    {{"ETag", representation.etag},
                     {"Accept-Ranges", "bytes"},
                     {"Content-Type", "application/octet-stream"}}},
                   FileBody{std::move(opened), portion.offset, portion.length}};
    for (const auto* name : policy::k_headers_of_file) {
        if (!stored(name).empty()) {
            reply.response.headers.set(name, stored(name));
        }
    }
    http::describe_portion(reply.response, portion, file.size);
    return reply;
}

} // namespace mirror::serve
