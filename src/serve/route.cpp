#include "mirror/serve/route.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "mirror/ecosystems/table.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

util::Url require_url(std::string_view text, std::string_view what) {
    auto url = util::Url::parse_servable(text);
    if (!url) {
        throw http::BadMessage(400, fmt::format("{} is not valid", what));
    }
    return std::move(*url);
}

util::Url require_site(std::string_view scheme, std::string_view authority, std::string_view what) {
    const bool is_bare = authority.find_first_of("/?#@ ") == std::string_view::npos;
    return require_url(fmt::format("{}://{}", scheme, is_bare ? authority : ""), what);
}

util::Url on_site(util::Url site, const util::Url& target) {
    site.path = target.path;
    site.query = target.query;
    return site;
}

Route own_route(const util::Url& url) {
    const auto target = url.target();
    if (std::string_view rest = target; util::consume_prefix(rest, "/fetch/")) {
        const auto start = util::cut(rest, "//");
        const auto scheme = util::percent_decode(start.before); // Pip escapes its colon.
        const auto whole = util::has({"http:", "https:", "ftp:"}, scheme)
                               ? fmt::format("{}//{}", scheme, start.after)
                               : fmt::format("https://{}", rest);
        return {Route::Kind::fetch, require_url(whole, "the HOST in /fetch/HOST/PATH")};
    }
    auto original = ecosystems::original_url(url);
    return original ? Route{Route::Kind::fetch, std::move(*original)} : Route{Route::Kind::page, url};
}

} // namespace

Route find_route(const http::Request& request, const std::optional<util::Url>& tunnel,
                 const util::Url& self) {
    const bool is_path = request.target.starts_with('/');
    const auto target = require_url(is_path ? "http://" + self.authority() + request.target : request.target,
                                    "the request's URL");
    if (tunnel) {
        return tunnel->host == k_own_host ? own_route(on_site(self, target))
                                          : Route{Route::Kind::mirrored, on_site(*tunnel, target)};
    }
    if (is_path) {
        const auto host = request.headers.get("Host");
        return own_route(host.empty() ? target
                                      : on_site(require_site("http", host, "the Host header"), target));
    }
    if (target.scheme == "http" && target.port == self.port &&
        (target.host == self.host || target.host == "localhost")) {
        return own_route(target);
    }
    auto url = address::undo_git_rewrite(target);
    if (url.host == k_own_host) {
        return own_route(on_site(self, target));
    }
    const bool is_rewritten_git = url.host != target.host;
    return {Route::Kind::mirrored, std::move(url), is_rewritten_git};
}

Route find_transparent_route(const http::Request& request, const util::Url& self) {
    const auto site = require_site("http", request.headers.get("Host"), "the Host header");
    const bool is_own = site.host == self.host && site.effective_port() == self.port;
    return find_route(request, is_own ? std::nullopt : std::optional(site), self);
}

util::Url connect_target(const http::Request& request, std::string_view scheme) {
    return require_site(scheme, request.target, "the CONNECT target");
}

} // namespace mirror::serve
