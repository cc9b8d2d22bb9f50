#include "mirror/net/policy/storage.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/logins.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

namespace mirror::policy {
namespace {

bool is_among(int status, std::initializer_list<int> statuses) {
    return std::ranges::find(statuses, status) != statuses.end();
}

/// One spelling for the values of a header that mean the same.
std::string normalized(const http::Headers& request, const std::string& name) {
    auto elements = request.elements(name);
    if (name == "accept-language") {
        for (auto& element : elements) {
            element = util::to_lower(util::replace_all(element, " ", ""));
        }
        std::ranges::sort(elements);
    }
    return request.has(name) ? '=' + util::join(elements, ",") : "";
}

/// False if the headers show that the response could never answer another request.
bool is_repeatable(const http::Headers& response) {
    const auto location = response.has("Location")
                              ? util::Url::parse("http://host/")->resolve(response.get("Location"))
                              : std::nullopt;
    return !util::has(response.elements("Vary"), "*") &&
           !response.get("Content-Type").starts_with("text/event-stream") &&
           !(location && address::has_secrets(*location));
}

} // namespace

std::string cache_key(const util::Url& url) {
    return address::masked(url).str();
}

bool is_ambiguous(const util::Url& url) {
    return util::contains(util::normalize_escapes(url.path) + '/', "/../");
}

bool is_safe_method(std::string_view method) {
    return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

bool is_cacheable_by_default(int status) {
    return is_among(status, {200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501});
}

bool forbids_sharing(const http::Headers& response, const FreshnessRule& rule) {
    const Directives directives(response);
    return directives.has("private") || (directives.has("no-store") && !rule.is_configured);
}

bool is_needed_in_outage(const http::Response& response, const FreshnessRule& rule) {
    const auto& kind = rule.kind;
    const bool is_needed =
        response.status == 200
            ? kind.is_listing && !Directives(response.headers).has("private")
            : (kind.is_index || kind.is_immutable) && is_among(response.status, {301, 302, 307, 308, 404});
    return is_needed && is_repeatable(response.headers);
}

bool is_storable(const http::Response& response, const FreshnessRule& rule) {
    const auto& headers = response.headers;
    const Directives directives(headers);
    const int status = response.status;
    // A rule is about the file, and not about an error in its place.
    if (forbids_sharing(headers, status < 400 ? rule : FreshnessRule()) ||
        is_among(status, {206, 304, 401, 407, 412, 416}) || !is_repeatable(headers)) {
        return false;
    }
    if (directives.has("must-understand") && !is_cacheable_by_default(status)) {
        return false;
    }
    // These are kept even if they are stale at once, for when upstream is down.
    return is_among(status, {200, 203, 301, 302, 307, 308}) || directives.has("public") ||
           directives.has("max-age") || directives.has("s-maxage") || headers.has("Expires") ||
           (is_cacheable_by_default(status) && headers.has("Last-Modified"));
}

std::optional<util::Url> redirect_target(const http::Response& response, const util::Url& from) {
    const bool redirects =
        is_among(response.status, {301, 302, 303, 307, 308}) && !response.headers.get("Location").empty();
    const auto target = redirects ? from.resolve(response.headers.get("Location")) : std::nullopt;
    return target && target->is_http() ? target : std::nullopt;
}

std::optional<util::Url> signed_target(const http::Response& response, const util::Url& from) {
    const auto target =
        is_among(response.status, {302, 303, 307}) ? redirect_target(response, from) : std::nullopt;
    const bool is_signed = target && target->host != from.host && target->query.size() > 1 &&
                           (target->is_https() || !from.is_https());
    return is_signed ? target : std::nullopt;
}

http::Headers end_to_end(http::Headers headers) {
    for (const auto& name : headers.elements("Connection")) {
        headers.remove(name);
    }
    for (const auto* name : {"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate",
                             "Proxy-Authentication-Info", "Proxy-Authorization", "TE", "Trailer",
                             "Transfer-Encoding", "Upgrade", "Content-Length", "Host", "Expect", "Alt-Svc"}) {
        headers.remove(name);
    }
    return headers;
}

http::Headers for_storage(const http::Headers& response) {
    auto headers = end_to_end(response);
    const auto unstored = Directives(response).value("no-cache") + ",Set-Cookie,Set-Cookie2,Cache-Status";
    for (const auto name : util::split(unstored, ',')) {
        // Without these, a client would get another's variant, or bytes that it does not know to decode.
        if (!util::has({"content-encoding", "vary"}, util::to_lower(util::trim(name)))) {
            headers.remove(util::trim(name));
        }
    }
    return headers;
}

bool is_for_some_clients(const http::Headers& response) {
    return std::ranges::any_of(response.elements("Vary"), [](const std::string& name) {
        const auto lower = util::to_lower(name);
        return !is_credential(lower) && lower != "origin" && !lower.starts_with("accept") &&
               !lower.starts_with("access-control-");
    });
}

http::Headers headers_of_file(const http::Headers& response) {
    http::Headers kept;
    for (const auto* name : k_headers_of_file) {
        const auto value = response.get(name);
        if (!value.empty() && std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; })) {
            kept.add(name, value);
        }
    }
    return kept;
}

http::Headers updated(http::Headers stored, const http::Headers& not_modified) {
    auto news = for_storage(not_modified);
    // The stored bytes depend on these.
    for (const auto* name : {"Content-Encoding", "Content-Range", "ETag", "Vary"}) {
        news.remove(name);
    }
    stored.remove("Age");
    for (const auto& field : news) {
        stored.remove(field.first);
    }
    for (const auto& [name, value] : news) {
        stored.add(name, value);
    }
    return stored;
}

std::string variant_of(const http::Headers& request, const http::Headers& response) {
    std::set<std::string> names;
    for (const auto& name : response.elements("Vary")) {
        names.insert(util::to_lower(name));
    }
    // What counts is whether a client takes the coding that was sent, not how it spelled its offer.
    names.erase("accept-encoding");
    auto selection = util::to_lower(response.get("Content-Encoding"));
    for (const auto& name : names) {
        selection += fmt::format("\n{}:{}", name, normalized(request, name));
    }
    return selection.empty() ? "" : util::sha256_hex(selection);
}

bool accepts(const http::Headers& request, const std::string& coding) {
    const auto offers = request.elements("Accept-Encoding");
    return coding.empty() || coding == "identity" || std::ranges::any_of(offers, [&](const auto& offer) {
               const auto plain = util::to_lower(util::replace_all(offer, " ", ""));
               const auto parts = util::cut(plain, ";q=");
               return parts.before == coding &&
                      (!parts.found || parts.after.find_first_not_of("0.") != std::string_view::npos);
           });
}

bool selects(const http::Headers& request, const http::Headers& response, const std::string& variant) {
    return accepts(request, util::to_lower(response.get("Content-Encoding"))) &&
           variant_of(request, response) == variant;
}

bool confirms(const http::Headers& not_modified, const http::Headers& stored) {
    const auto tag = [](const http::Headers& headers) {
        return util::replace_all(headers.get("ETag"), "W/", "");
    };
    return !not_modified.has("ETag") || !stored.has("ETag") || tag(not_modified) == tag(stored);
}

std::vector<util::Url> invalidated_by(const util::Url& url, const http::Response& response) {
    if (response.status >= 400) {
        return {};
    }
    std::vector urls = {url};
    for (const auto* name : {"Location", "Content-Location"}) {
        if (const auto other = url.resolve(response.headers.get(name));
            other && other->scheme == url.scheme && other->authority() == url.authority()) {
            urls.push_back(*other);
        }
    }
    return urls;
}

} // namespace mirror::policy
