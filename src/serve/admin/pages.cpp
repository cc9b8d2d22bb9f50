#include "mirror/serve/admin/pages.hpp"

#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/truststore.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/report/follow_up.hpp"
#include "mirror/report/miss_json.hpp"
#include "mirror/store/misses.hpp"
#include "page.hpp"

#include <algorithm>
#include <array>

namespace mirror::admin {
namespace {

using serve::Reply;

template <std::string (*Bootstrap)(const env::Setup&)>
Reply setup_page(const Visit& visit) {
    return page_reply(Bootstrap(env::make_setup(visit.url, visit.subject.authority, visit.subject.direct)));
}

Reply clients_page(const Visit& visit) {
    return json_reply({{"mode", visit.subject.mode}, {"direct", util::to_json(visit.subject.direct)}});
}

Reply certificate_page(const Visit& visit) {
    return page_reply(tls::to_pem(visit.subject.authority), "application/x-pem-file");
}

Reply truststore_page(const Visit& visit) {
    return page_reply(env::java_truststore_with_roots(visit.subject.authority), "application/octet-stream");
}

Reply empty_repository_page(const Visit& /*visit*/) {
    return serve::git_reply(serve::Outcome::page, serve::GitRequest::Step::advertise,
                            git::advertisement_opening() + "0000");
}

Reply misses_page(const Visit& visit) {
    return json_reply(report::misses_json(store::MissList(visit.subject.holdings.store).unanswered()));
}

Reply misses_manifest_page(const Visit& visit) {
    const auto misses = store::MissList(visit.subject.holdings.store).unanswered();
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
    Reply (*answer)(const Visit&);
    Use use = Use::plain;
};

constexpr auto k_pages = std::to_array<Page>({
    {"/", dashboard_page},
    {"/dashboard/*", dashboard_file},
    {"/healthz", [](const Visit&) { return page_reply("ok\n"); }},
    {"/metrics", metrics_page, Page::Use::polled},
    {"/ca.pem", certificate_page},
    {"/ca.jks", truststore_page},
    {"/env.sh", setup_page<env::sh_bootstrap>},
    {"/env.ps1", setup_page<env::powershell_bootstrap>},
    {"/env.cmd", setup_page<env::cmd_bootstrap>},
    {"/doctor.git/info/refs", empty_repository_page},
    {"/api/v1/clients", clients_page},
    {"/api/v1/status", status_page, Page::Use::polled},
    {"/api/v1/traffic", traffic_page, Page::Use::polled},
    {"/api/v1/downloads", downloads_page, Page::Use::polled},
    {"/api/v1/snapshots", snapshots_page, Page::Use::costly},
    {"/api/v1/files", files_page, Page::Use::costly},
    {"/api/v1/repositories", repositories_page, Page::Use::costly},
    {"/api/v1/submodules", submodules_page, Page::Use::costly},
    {"/api/v1/misses", misses_page},
    {"/api/v1/misses/manifest", misses_manifest_page},
});

/// Leaves most of the workers to the downloads, however many people browse.
class CostlyTurn : util::Immovable {
public:
    explicit CostlyTurn(std::atomic<int>& taken) : m_taken(taken) {
        constexpr int k_most_at_once = 6;
        if (++taken > k_most_at_once) {
            --taken;
            throw http::BadMessage(503, "the mirror is busy with other searches; ask again in a moment");
        }
    }
    ~CostlyTurn() { --m_taken; }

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

/// Even a failure goes only to whoever asks, since it would be logged again with each poll.
Reply answer_unlogged(const Page& page, const Visit& visit) {
    Reply reply;
    try {
        reply = page.answer(visit);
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
    explicit Pages(Subject subject) : m_subject(std::move(subject)) {}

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
        const auto* page = std::find_if(k_pages.begin(), k_pages.end(), [&](const Page& listed) {
            return util::matches_glob(listed.path, url.path);
        });
        if (page == k_pages.end()) {
            throw http::BadMessage(
                404, "This mirror has no such page. Mirrored content is under /fetch/HOST/PATH.");
        }
        std::optional<CostlyTurn> turn;
        if (page->use == Page::Use::costly) {
            turn.emplace(m_costly_turns);
        }
        const Visit visit = {url, m_subject, m_measurements};
        return page->use == Page::Use::polled ? answer_unlogged(*page, visit) : page->answer(visit);
    }

    const Subject m_subject;
    Measurements m_measurements{m_subject.holdings};
    std::atomic<int> m_costly_turns = 0;
};

} // namespace

serve::PageHandler make_pages(Subject subject) {
    return [pages = std::make_shared<Pages>(std::move(subject))](const serve::Query& query) {
        return pages->answer(query);
    };
}

} // namespace mirror::admin
