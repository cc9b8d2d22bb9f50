#include "mirror/serve/admin/pages.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/truststore.hpp"
#include "mirror/ecosystems/hub.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/report/follow_up.hpp"
#include "mirror/report/miss_json.hpp"
#include "mirror/store/misses.hpp"
#include "mirror/util/html.hpp"
#include "mirror/util/utf8.hpp"
#include "page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace mirror::admin {
namespace {

using serve::Reply;

const std::map<std::string, std::string_view>& dashboard_files() {
    static const std::map<std::string, std::string_view> k_files = {
#include "dashboard_files.inc" // Written by cmake/Embed.cmake.
    };
    return k_files;
}

Reply dashboard_page(const PageRequest& request) {
    const auto nonce = util::random_hex(16);
    const auto with_logins = [&](const char* text) { return request.daemon.has_logins ? text : ""; };
    // Windows PowerShell and its successors have no flag in common for a login over http.
    constexpr const char* k_powershell_login =
        " -Headers @{Authorization = 'Basic ' + "
        "[Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes('NAME:PASSWORD'))}";
    // Set-up is in the page itself, so that a text browser or curl shows it too.
    std::string html(dashboard_files().at("index.html"));
    for (const auto& [name, value] : {std::pair<const char*, std::string>{"@NONCE@", nonce},
                                      {"@VERSION@", MIRROR_VERSION},
                                      {"@MODE@", request.daemon.mode},
                                      {"@FINGERPRINT@", tls::fingerprint(request.daemon.authority)},
                                      {"@CURL_LOGIN@", with_logins(" -u NAME")},
                                      {"@URL_LOGIN@", with_logins("NAME:PASSWORD@")},
                                      {"@POWERSHELL_LOGIN@", with_logins(k_powershell_login)},
                                      {"@HOST@", request.url.authority()}}) {
        html = util::replace_all(html, name, util::escape_html(value));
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

/// One of the dashboard's scripts or style sheets.
Reply dashboard_file(const PageRequest& request) {
    const auto name = request.url.filename();
    const auto found = dashboard_files().find(name);
    if (found == dashboard_files().end() || name.ends_with(".html")) {
        throw http::BadMessage(404, "The dashboard has no such file.");
    }
    return page_reply(std::string(found->second),
                      name.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8");
}

bool holds_ftp(const serve::Holdings& holdings) {
    try {
        return holdings.store.index.has_ftp_files(holdings.scope);
    } catch (const store::DamagedDatabase&) {
        return false; // Clients can still be set up, and their requests will report the damage.
    }
}

env::SetupOptions setup_options(const DaemonInfo& daemon) {
    const bool is_caching = daemon.mode == "cache";
    return {.direct = daemon.direct,
            .scp_prefixes = is_caching ? util::Strings() : scp_prefixes_of(daemon.holdings),
            .is_caching = is_caching,
            .proxies_ftp = !is_caching || holds_ftp(daemon.holdings),
            .needs_xet = is_caching || needs_xet(daemon.holdings)};
}

template <std::string (*Bootstrap)(const env::Setup&)>
Reply setup_page(const PageRequest& request) {
    return page_reply(
        Bootstrap(env::make_setup(request.url, request.daemon.authority, setup_options(request.daemon))));
}

Reply clients_page(const PageRequest& request) {
    const auto options = setup_options(request.daemon);
    util::json::object page = {{"mode", request.daemon.mode}, {"direct", util::to_json(options.direct)}};
    if (options.needs_xet) {
        page["needs_xet"] = true;
    }
    if (!options.scp_prefixes.empty()) {
        page["scp_prefixes"] = util::to_json(options.scp_prefixes);
    }
    if (options.is_caching && options.proxies_ftp) {
        page["holds_ftp"] = true;
    }
    return json_reply(page);
}

Reply certificate_page(const PageRequest& request) {
    return page_reply(tls::to_pem(request.daemon.authority), "application/x-pem-file");
}

Reply truststore_page(const PageRequest& request) {
    return page_reply(env::java_truststore_with_roots(request.daemon.authority), "application/octet-stream");
}

Reply empty_repository_page(const PageRequest& /*request*/) {
    return serve::git_reply(serve::Outcome::page, serve::GitRequest::Step::advertise,
                            git::advertisement_opening() + "0000");
}

/// Tells a container client that this is a registry mirror, and that it needs no login.
Reply registry_page(const PageRequest& /*request*/) {
    auto reply = json_reply({});
    reply.response.headers.add("Docker-Distribution-Api-Version", "registry/2.0");
    return reply;
}

Reply misses_page(const PageRequest& request) {
    return json_reply(report::misses_json(store::MissList(request.daemon.holdings.store).unanswered()));
}

Reply misses_manifest_page(const PageRequest& request) {
    const auto misses = store::MissList(request.daemon.holdings.store).unanswered();
    auto reply = page_reply(report::follow_up(misses, report::follow_up_name()).toml, "application/toml");
    reply.response.headers.add("Content-Disposition", R"(attachment; filename="wanted.toml")");
    return reply;
}

struct Page {
    enum class Use {
        plain,
        /// Programs ask for it every few seconds.
        polled,
        /// It may read the whole index, or run git.
        costly,
    };

    /// A glob.
    const char* path;
    Reply (*answer)(const PageRequest&);
    Use use = Use::plain;
};

Reply health_page(const PageRequest& request) {
    const auto* bucket = request.daemon.holdings.store.remote;
    auto reply = bucket == nullptr || bucket->is_following()
                     ? page_reply("ok\n")
                     : serve::text_reply(serve::Outcome::error, 503,
                                         "mirror: the local copy cannot follow the bucket; see the log\n");
    reply.is_polled = bucket != nullptr; // Such a daemon is behind a balancer.
    return reply;
}

constexpr auto k_pages = std::to_array<Page>({
    {"/", dashboard_page},
    {"/dashboard/*", dashboard_file},
    {"/healthz", health_page},
    {"/metrics", metrics_page, Page::Use::polled},
    {"/ca.pem", certificate_page},
    {"/ca.jks", truststore_page},
    {"/env.sh", setup_page<env::sh_bootstrap>},
    {"/env.ps1", setup_page<env::powershell_bootstrap>},
    {"/env.cmd", setup_page<env::cmd_bootstrap>},
    {"/mirror", program_page},
    {"/mirror-linux-*", program_page},
    {"/doctor.git/info/refs", empty_repository_page},
    {"/v2/", registry_page},
    {"/api/v1/clients", clients_page},
    {"/api/v1/status", status_page, Page::Use::polled},
    {"/api/v1/traffic", traffic_page, Page::Use::polled},
    {"/api/v1/downloads", downloads_page, Page::Use::polled},
    {"/api/v1/top", top_page, Page::Use::polled},
    {"/api/v1/failures", failures_page, Page::Use::polled},
    {"/api/v1/programs", programs_page},
    {"/api/v1/search/files", file_search_page, Page::Use::costly},
    {"/api/v1/search/repositories", repository_search_page, Page::Use::costly},
    {"/api/v1/snapshots", snapshots_page, Page::Use::costly},
    {"/api/v1/files", files_page, Page::Use::costly},
    {"/api/v1/repositories", repositories_page, Page::Use::costly},
    {"/api/v1/submodules", submodules_page, Page::Use::costly},
    {"/api/v1/misses", misses_page},
    {"/api/v1/misses/manifest", misses_manifest_page},
});

/// Limits how many costly pages run at once, so that most workers stay free for downloads.
class CostlyPageSlot : util::Immovable {
public:
    explicit CostlyPageSlot(std::atomic<int>& taken) : m_taken(taken) {
        constexpr int k_most_at_once = 6;
        if (++taken > k_most_at_once) {
            --taken;
            throw http::BadMessage(503, "the mirror is busy with other searches; ask again in a moment");
        }
    }
    ~CostlyPageSlot() { --m_taken; }

private:
    std::atomic<int>& m_taken;
};

Reply problem_reply(const util::Url& url, const http::BadMessage& problem) {
    auto reply = url.path.starts_with("/api/") ? json_reply({{"error", problem.what()}})
                                               : page_reply(std::string(problem.what()) + '\n');
    reply.response.status = problem.status;
    if (problem.status == 503) {
        reply.response.headers.add("Retry-After", "1");
    }
    return reply;
}

/// Returns a failure to the client without logging it, since it would be logged again at each poll.
Reply answer_unlogged(const Page& page, const PageRequest& request) {
    Reply reply;
    try {
        reply = page.answer(request);
    } catch (const http::BadMessage&) {
        throw;
    } catch (const std::exception& error) {
        reply = serve::text_reply(serve::Outcome::error, 500, "mirror: " + util::describe(error) + '\n');
    }
    reply.is_polled = true;
    return reply;
}

class Pages {
public:
    explicit Pages(DaemonInfo daemon) : m_daemon(std::move(daemon)) {}

    Reply answer(const serve::Query& query) {
        if (!serve::is_reading(query.request)) {
            return serve::read_only_reply();
        }
        Reply reply;
        try {
            reply = show(query.route.url);
        } catch (const http::BadMessage& problem) {
            reply = problem_reply(query.route.url, problem);
        }
        reply.response.headers.set("Cache-Control", "no-store");
        reply.response.headers.add("X-Content-Type-Options", "nosniff");
        return reply;
    }

private:
    Reply show(const util::Url& url) {
        const auto* page = std::ranges::find_if(
            k_pages, [&](const Page& listed) { return util::matches_glob(listed.path, url.path); });
        if (page == k_pages.end()) {
            throw http::BadMessage(
                404, "This mirror has no such page. Mirrored content is under /fetch/HOST/PATH.");
        }
        std::optional<CostlyPageSlot> slot;
        if (page->use == Page::Use::costly) {
            slot.emplace(m_costly_slots);
        }
        const PageRequest request = {url, m_daemon, m_measurements};
        return page->use == Page::Use::polled ? answer_unlogged(*page, request) : page->answer(request);
    }

    const DaemonInfo m_daemon;
    Measurements m_measurements{m_daemon.holdings};
    std::atomic<int> m_costly_slots = 0;
};

} // namespace

std::optional<std::int64_t> PageRequest::number(std::string_view name) const {
    const auto text = url.parameter(name);
    if (text.empty()) {
        return std::nullopt;
    }
    const auto value = util::parse_number(text);
    if (!value || *value > INT64_MAX) {
        throw http::BadMessage(400, fmt::format("{} must be a whole number", name));
    }
    return static_cast<std::int64_t>(*value);
}

serve::Reply page_reply(std::string body, std::string_view type) {
    return serve::text_reply(serve::Outcome::page, 200, std::move(body), type);
}

serve::Reply json_reply(const util::json::object& object) {
    return page_reply(util::printable_json(util::pretty_json(object)), "application/json");
}

bool needs_xet(const serve::Holdings& holdings) {
    constexpr auto k_largest = ecosystems::k_largest_plain_download;
    try {
        return holdings.store.index.has_file_over(k_largest, holdings.scope) ||
               (holdings.includes_cache &&
                (holdings.store.remote != nullptr ? holdings.store.cache.entries.has_any_over(k_largest)
                                                  : holdings.store.cache.eviction.usage().bytes > k_largest));
    } catch (const store::DamagedDatabase&) {
        return false; // Clients can still be set up, and their requests will report the damage.
    }
}

util::Strings scp_prefixes_of(const serve::Holdings& holdings) {
    std::set<std::string> prefixes;
    const auto collect = [&](std::int64_t, const model::Repository& repository) {
        for (const auto& url : repository.urls) {
            prefixes.insert(address::scp_prefix_of(address::RepositoryUrl::parse(url).value()));
        }
        return true;
    };
    try {
        store::Browser browser(holdings.store, holdings.scope);
        for (const auto& snapshot : browser.summaries()) {
            browser.for_each({snapshot.id}, collect);
        }
    } catch (const store::DamagedDatabase&) {
        return {}; // Clients can still be set up, and their requests will report the damage.
    }
    prefixes.erase("");
    return {prefixes.begin(), prefixes.end()};
}

serve::PageHandler make_pages(DaemonInfo daemon) {
    return [pages = std::make_shared<Pages>(std::move(daemon))](const serve::Query& query) {
        return pages->answer(query);
    };
}

} // namespace mirror::admin
