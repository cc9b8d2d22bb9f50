#include "mirror/net/tls/certificates.hpp"
#include "page.hpp"

#include <fmt/core.h>

namespace mirror::admin {
namespace {

const std::map<std::string, std::string_view>& dashboard_files() {
    static const std::map<std::string, std::string_view> k_files = {
#include "dashboard_files.inc" // Written by cmake/Embed.cmake.
    };
    return k_files;
}

std::string escape_html(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        escaped +=
            util::contains("&<>\"'", {&c, 1}) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return escaped;
}

} // namespace

serve::Reply dashboard_page(const Visit& visit) {
    const auto nonce = util::random_hex(16);
    // Set-up is in the page itself, so that a text browser or curl shows it too.
    std::string html(dashboard_files().at("index.html"));
    for (const auto& [name, value] : {std::pair<const char*, std::string>{"@NONCE@", nonce},
                                      {"@VERSION@", MIRROR_VERSION},
                                      {"@MODE@", visit.subject.mode},
                                      {"@FINGERPRINT@", tls::fingerprint(visit.subject.authority)},
                                      {"@HOST@", visit.url.authority()}}) {
        html = util::replace_all(html, name, escape_html(value));
    }
    auto reply = page_reply(std::move(html), "text/html; charset=utf-8");
    // By nonce, since 'self' would admit whatever lies under /fetch/.
    reply.response.headers.add(
        "Content-Security-Policy",
        fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                    "frame-ancestors 'none'; require-trusted-types-for 'script'",
                    nonce));
    return reply;
}

serve::Reply dashboard_file(const Visit& visit) {
    const auto name = visit.url.filename();
    const auto found = dashboard_files().find(name);
    if (found == dashboard_files().end() || name.ends_with(".html")) {
        throw http::BadMessage(404, "The dashboard has no such file.");
    }
    return page_reply(std::string(found->second),
                      name.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8");
}

} // namespace mirror::admin
