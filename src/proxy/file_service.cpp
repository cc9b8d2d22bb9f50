#include "file_service.hpp"

#include "lfs_service.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/http/range.hpp"
#include "mirror/pypi/simple_page.hpp"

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
std::string link_to(const snapshot::File& file, const Route& route, const IndexPath& path) {
    auto url = route.url;
    url.path = path.page + util::percent_encode(file.python->filename);
    url.query.clear();
    if (route.kind == Route::Kind::fetch) {
        return "/fetch/" + url.authority() + url.path;
    }
    url.scheme = file.answers_https() ? url.scheme : "http";
    return url.str();
}

} // namespace

FileService::FileService(store::Store& store, store::Scope scope)
    : m_store(store), m_scope(std::move(scope)), m_blobs(store.layout) {}

std::optional<Reply> FileService::answer(const Query& query) {
    const auto& route = query.route;
    if (auto batch =
            route.kind == Route::Kind::page ? std::nullopt : answer_lfs_batch(query, m_store, m_scope)) {
        return batch;
    }
    auto file = route.kind == Route::Kind::page ? std::nullopt : m_store.find_file(route.url, m_scope);
    if (!file && route.kind == Route::Kind::fetch) { // Such a request names no scheme.
        auto plain = route.url;
        plain.scheme = "http";
        file = m_store.find_file(plain, m_scope);
    }
    return file ? send(query, *file) : answer_from_index(query);
}

std::optional<Reply> FileService::answer_from_index(const Query& query) {
    const auto path = parse_index_path(query.route.url);
    if (!path || !is_reading(query.request)) {
        return std::nullopt;
    }
    std::map<std::string, snapshot::File> files;
    for (auto& held : m_store.index.files_of_project(path->project, m_scope)) {
        files[held.item.python->filename] = std::move(held.item);
    }
    if (!path->filename.empty()) {
        const auto found = files.find(path->filename);
        const bool wants_https = query.route.kind == Route::Kind::mirrored && query.route.url.is_https();
        if (found == files.end() || (wants_https && !found->second.answers_https())) {
            return std::nullopt;
        }
        return send(query, found->second);
    }
    if (files.empty()) {
        return miss_reply(query, {store::Miss::k_package, address::redacted(query.route.url), path->project});
    }

    std::vector<pypi::Link> links;
    links.reserve(files.size());
    for (const auto& [filename, file] : files) {
        links.push_back({filename,
                         link_to(file, query.route, *path),
                         {{"sha256", file.sha256}},
                         file.python->requires_python});
    }
    const auto type = pypi::negotiate_page_type(query.request.headers.get("Accept"));
    auto reply = text_reply(Outcome::hit, 200, pypi::render_page(type, path->project, links), type);
    reply.response.headers.add("Vary", "Accept");
    reply.response.headers.add("Cache-Control", "no-cache");
    return reply;
}

Reply FileService::send(const Query& query, const snapshot::File& file) {
    if (!is_reading(query.request)) {
        return read_only_reply();
    }
    auto opened = m_blobs.open(file);
    const auto stored = [&](const std::string& name) {
        return file.headers.contains(name) ? file.headers.at(name) : "";
    };
    const http::Representation representation = {file.size, fmt::format("\"{}\"", file.sha256),
                                                 stored("Last-Modified")};
    const auto portion = http::choose_portion(query.request, representation);

    Reply reply = {
        Outcome::hit, {portion.status, {}, {{"ETag", representation.etag}, {"Accept-Ranges", "bytes"}}}, {}};
    auto& headers = reply.response.headers;
    if (portion.status == 416) {
        headers.add("Content-Range", fmt::format("bytes */{}", file.size));
    }
    if (portion.status == 206) {
        headers.add("Content-Range", fmt::format("bytes {}-{}/{}", portion.offset,
                                                 portion.offset + portion.length - 1, file.size));
    }
    if (portion.status == 200 || portion.status == 206) {
        headers.add("Content-Type", "application/octet-stream");
        for (const auto* name : {"Content-Type", "Content-Disposition", "Last-Modified"}) {
            if (!stored(name).empty()) {
                headers.set(name, stored(name));
            }
        }
        reply.body = FileBody{std::move(opened), portion.offset, portion.length};
    }
    return reply;
}

} // namespace mirror::proxy
