#include "package_index.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/pypi/user_agent.hpp"

namespace mirror::serve {
namespace {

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

store::Miss package_miss(const Query& query, const std::string& project) {
    store::Miss miss = {store::Miss::k_package, address::redacted(query.route.url), project};
    const auto target = pypi::target_of_client(query.request.headers.get("User-Agent"));
    miss.python = target.python;
    miss.platform = target.platform;
    miss.own_index = query.route.kind == Route::Kind::page;
    return miss;
}

} // namespace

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

std::map<std::string, Package> packages_of(const Holdings& holdings, const std::string& project) {
    std::map<std::string, Package> packages;
    for (auto& entry : holdings.includes_cache ? holdings.store.cache.entries_of_project(project)
                                               : std::vector<store::CacheEntry>()) {
        model::File file;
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

Reply project_page(const Holdings& holdings, const Query& query, const IndexPath& path) {
    const auto packages = packages_of(holdings, path.project);
    if (packages.empty()) {
        return miss_reply(query, package_miss(query, path.project));
    }

    std::vector<pypi::Link> links;
    links.reserve(packages.size());
    for (const auto& [filename, package] : packages) {
        const auto& file = package.file;
        links.push_back({filename,
                         link_to(filename, file.answers_https(), query.route, path),
                         {{"sha256", file.sha256}},
                         file.python->requires_python});
    }
    const auto type = pypi::negotiate_page_type(query.request.headers.get("Accept"));
    auto reply = text_reply(Outcome::hit, 200, pypi::render_page(type, path.project, links), type);
    reply.made_from.emplace();
    reply.response.headers.add("Vary", "Accept");
    reply.response.headers.add("Cache-Control", "no-cache");
    return reply;
}

} // namespace mirror::serve
