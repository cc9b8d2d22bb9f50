#include "mirror/proxy/file_service.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/http/range.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/proxy/lfs_service.hpp"
#include "mirror/pypi/simple_page.hpp"
#include "mirror/pypi/user_agent.hpp"
#include "mirror/store/unraced.hpp"
#include "stand_in.hpp"

#include <fmt/core.h>

namespace mirror::proxy {
namespace {

/// The end of a path of the form .../simple/PROJECT/ or .../simple/PROJECT/FILENAME.
struct IndexPath {
    std::string project;
    std::string filename;
    /// The path of the project's page, with its final slash.
    std::string page;
};

std::optional<IndexPath> parse_index_path(const util::Url& url) {
    constexpr std::string_view k_marker = "/simple/";
    const auto path =
        util::replace_all(util::replace_all(url.path, "/+simple/", k_marker), "/%2Bsimple/", k_marker);
    // The last marker that leaves a name after it, since a project may itself be called "simple".
    const auto at = path.size() > k_marker.size() ? path.rfind(k_marker, path.size() - k_marker.size() - 1)
                                                  : std::string::npos;
    if (at == std::string::npos) {
        return std::nullopt;
    }
    const auto rest = util::cut(std::string_view(path).substr(at + k_marker.size()), "/");
    if (!util::is_word(rest.before, "-_.") || util::contains(rest.after, "/")) {
        return std::nullopt;
    }
    return IndexPath{pypi::normalize_project(rest.before), util::percent_decode(rest.after),
                     url.path.substr(0, url.path.size() - rest.after.size()) + (rest.found ? "" : "/")};
}

/// Links stay on the host that was asked, which the client is known to send here and to trust.
std::string link_to(const std::string& filename, bool answers_https, const Route& route,
                    const IndexPath& path) {
    auto url = route.url;
    url.path = path.page + util::percent_encode(filename);
    url.query.clear();
    if (route.kind == Route::Kind::fetch) {
        return "/fetch/" + url.authority() + url.path;
    }
    url.scheme = answers_https ? url.scheme : "http";
    return url.str();
}

/// A wheel or a source distribution, in a snapshot or in the cache.
struct Package {
    snapshot::File file;
    std::optional<store::CacheEntry> entry{};
};

/// By file name. A snapshot's outranks the cache's.
std::map<std::string, Package> packages_of(const Holdings& holdings, const std::string& project) {
    std::map<std::string, Package> packages;
    for (auto& entry : holdings.includes_cache ? holdings.store.cache.entries_of_project(project)
                                               : std::vector<store::CacheEntry>()) {
        snapshot::File file;
        file.sha256 = entry.sha256;
        file.secure = entry.is_secure;
        file.python = entry.python;
        packages.emplace(file.python->filename, Package{file, std::move(entry)});
    }
    for (auto& held : holdings.store.index.files_of_project(project, holdings.scope)) {
        const auto filename = held.item.python->filename;
        packages.insert_or_assign(filename, Package{std::move(held.item)});
    }
    return packages;
}

store::Miss package_miss(const Query& query, const std::string& project) {
    store::Miss miss = {store::Miss::k_package, address::redacted(query.route.url), project};
    const auto target = pypi::target_of_client(query.request.headers.get("User-Agent"));
    miss.python = target.python;
    miss.platform = target.platform;
    miss.own_index = query.route.kind == Route::Kind::page;
    return miss;
}

} // namespace

std::optional<Reply> FileService::answer(const Query& query) {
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

std::optional<Reply> FileService::answer_from_snapshots(const Query& query) {
    auto& store = m_holdings.store;
    const auto& route = query.route;
    const store::HeaderOf header_of = [&](const std::string& name) {
        return query.request.headers.get(name);
    };
    return store::unraced(store.index, [&] {
        auto file = route.kind == Route::Kind::page ? std::nullopt
                                                    : store.find_file(route.url, m_holdings.scope, header_of);
        if (!file && route.kind == Route::Kind::fetch) { // Such a request names no scheme.
            auto plain = route.url;
            plain.scheme = "http";
            file = store.find_file(plain, m_holdings.scope, header_of);
        }
        auto reply = file ? std::optional(send(query, *file)) : std::nullopt;
        if (reply) {
            reply->made_from = {m_holdings.store.layout.blob(file->sha256), {}};
        }
        return reply;
    });
}

std::optional<Cached> FileService::open(store::CacheEntry entry) {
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

std::optional<Cached> FileService::find_cached(const util::Url& url, const http::Headers& request) {
    for (auto& entry : m_holdings.includes_cache ? m_holdings.store.cache.entries_for(policy::cache_key(url))
                                                 : std::vector<store::CacheEntry>()) {
        if (policy::selects(request, http::Headers::parse(entry.headers), entry.variant)) {
            return open(std::move(entry));
        }
    }
    return std::nullopt;
}

std::optional<Cached> FileService::find_stand_in(const Route& route, const http::Headers& request) {
    auto urls = twins_of(route.url, route.kind == Route::Kind::fetch);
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

bool FileService::holds(const util::Url& url) {
    return m_holdings.store.find_file(url, m_holdings.scope) || find_cached(url, {});
}

void FileService::vouch_for(const store::CacheEntry& entry) {
    m_blobs.vouch_for(m_holdings.store.cache.path_of(entry));
}

std::optional<Reply> FileService::answer_from_index(const Query& query) {
    const auto path = parse_index_path(query.route.url);
    if (!path || !is_reading(query.request)) {
        return std::nullopt;
    }
    if (!path->filename.empty()) {
        return store::unraced(m_holdings.store.index, [&]() -> std::optional<Reply> {
            const auto packages = packages_of(m_holdings, path->project);
            const auto found = packages.find(path->filename);
            const bool wants_https = query.route.kind == Route::Kind::mirrored && query.route.url.is_https();
            if (found == packages.end() || (wants_https && !found->second.file.answers_https())) {
                return std::nullopt;
            }
            if (!found->second.entry) {
                return send(query, found->second.file);
            }
            auto cached = open(*found->second.entry);
            return cached ? std::optional(cached_reply(query.request, std::move(*cached))) : std::nullopt;
        });
    }
    const auto packages = packages_of(m_holdings, path->project);
    if (packages.empty()) {
        return miss_reply(query, package_miss(query, path->project));
    }

    std::vector<pypi::Link> links;
    links.reserve(packages.size());
    for (const auto& [filename, package] : packages) {
        const auto& file = package.file;
        links.push_back({filename,
                         link_to(filename, file.answers_https(), query.route, *path),
                         {{"sha256", file.sha256}},
                         file.python->requires_python});
    }
    const auto type = pypi::negotiate_page_type(query.request.headers.get("Accept"));
    auto reply = text_reply(Outcome::hit, 200, pypi::render_page(type, path->project, links), type);
    reply.made_from.emplace();
    reply.response.headers.add("Vary", "Accept");
    reply.response.headers.add("Cache-Control", "no-cache");
    return reply;
}

Reply FileService::send(const Query& query, const snapshot::File& file) {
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
    for (const auto* name : {"Content-Type", "Content-Disposition", "Last-Modified"}) {
        if (!stored(name).empty()) {
            reply.response.headers.set(name, stored(name));
        }
    }
    http::describe_portion(reply.response, portion, file.size);
    return reply;
}

} // namespace mirror::proxy
