#include "pages.hpp"

#include "mirror/clientenv/shell.hpp"
#include "mirror/clientenv/truststore.hpp"
#include "mirror/report/miss_json.hpp"
#include "mirror/tls/certificates.hpp"
#include "mirror/util/json.hpp"

#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::proxy {
namespace {

std::string front_page(const util::Url& url, const std::string& authority) {
    return fmt::format(R"text(This is a mirror. It answers HTTP, HTTPS and git at the original URLs.

Point a shell at it:
    eval "$(curl -fsS http://{0}/env.sh)"
    irm http://{0}/env.ps1 | iex
    curl -fsS -o mirror-env.cmd http://{0}/env.cmd && call mirror-env.cmd

Or use it with no set-up:
    curl -O http://{0}/fetch/HOST/PATH
    git clone http://{0}/fetch/HOST/OWNER/REPO
    pip install -i http://{0}/simple --trusted-host {0} NAME

Its certificate authority is at /ca.pem, with the SHA-256 fingerprint
    {1}
)text",
                       url.authority(), tls::fingerprint(authority));
}

} // namespace

Reply answer_page(const Query& query, store::Store& store, const Identity& identity) {
    const auto& [authority, direct, is_caching] = identity;
    const auto& url = query.route.url;
    if (!is_reading(query.request)) {
        return read_only_reply();
    }
    if (url.path == "/") {
        return text_reply(Outcome::page, 200, front_page(url, authority));
    }
    if (url.path == "/healthz") {
        return text_reply(Outcome::page, 200, "ok\n");
    }
    if (url.path == "/api/v1/clients") {
        return text_reply(Outcome::page, 200,
                          util::pretty_json(util::json::object{{"mode", is_caching ? "cache" : "offline"},
                                                               {"direct", util::to_json(direct)}}),
                          "application/json");
    }
    if (url.path == "/api/v1/misses") {
        const auto misses = report::misses_json(store::MissList(store).unanswered());
        auto reply = text_reply(Outcome::page, 200, util::printable_json(util::pretty_json(misses)),
                                "application/json");
        reply.response.headers.add("Cache-Control", "no-store");
        return reply;
    }
    if (url.path == "/ca.pem") {
        return text_reply(Outcome::page, 200, tls::to_pem(authority), "application/x-pem-file");
    }
    if (url.path == fmt::format("/{}", clientenv::k_truststore_name)) {
        return text_reply(Outcome::page, 200, clientenv::java_truststore_with_roots(authority),
                          "application/octet-stream");
    }
    for (const auto& [path, bootstrap] : {std::pair{"/env.sh", &clientenv::sh_bootstrap},
                                          {"/env.ps1", &clientenv::powershell_bootstrap},
                                          {"/env.cmd", &clientenv::cmd_bootstrap}}) {
        if (url.path == path) {
            return text_reply(Outcome::page, 200, bootstrap(clientenv::make_setup(url, authority, direct)));
        }
    }
    return text_reply(Outcome::page, 404,
                      "This mirror has no such page. Mirrored content is under /fetch/HOST/PATH.\n");
}

} // namespace mirror::proxy
