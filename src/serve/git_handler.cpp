#include "mirror/serve/git_handler.hpp"

#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/store/retry_if_changed.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::serve {
namespace {

using Step = GitRequest::Step;

/// Git shows no HTTP error body on a POST, but it does show an error packet in a 200.
Reply refuse_upload(Outcome outcome, std::string_view message) {
    return git_reply(outcome, Step::upload, git::error_packet(util::trim(message)));
}

/// Refs fetched over plain http must not answer an https request.
bool may_answer_for(const store::CachedRepository& cached, const address::RepositoryUrl& url) {
    return !url.str().starts_with("https:") || cached.record.origin.starts_with("https:");
}

std::optional<Reply> refusal_of(const git::UploadRequest& request, const HeldRepository& held,
                                const std::string& url) {
    if (const auto unheld = held.view->first_unheld(request.wants)) {
        const model::Miss miss = {model::Miss::k_commit, url, *unheld};
        auto reply = refuse_upload(Outcome::miss, miss_message(miss));
        reply.misses = {miss};
        return reply;
    }
    // If upload-pack answered, such a client would start nested fetches without end.
    if (request.filtered && held.view->is_shallow() && !request.knows_of_shallow) {
        return refuse_upload(
            Outcome::refused,
            fmt::format("this mirror holds {} shallow, so it cannot serve a partial clone of its whole "
                        "history. Add --depth 1 or drop --filter, or pack it without --shallow.",
                        url));
    }
    return std::nullopt;
}

} // namespace

std::optional<GitRequest> GitRequest::parse(const Query& query) {
    auto url = query.route.url;
    const auto parameters = std::exchange(url.query, {});
    url.user_info.clear();
    const auto whole = url.str();
    std::string_view base = whole;

    const bool is_post = query.request.method == "POST";
    std::string_view service;
    if (!is_post && util::consume_suffix(base, "/info/refs")) {
        service = util::cut(util::cut(parameters, "service=").after, "&").before;
    } else if (is_post) {
        service = base.substr(base.rfind('/') + 1);
        base.remove_suffix(service.size() + 1);
    }
    const auto repository = address::RepositoryUrl::parse(base);
    if (!repository || (service != "git-upload-pack" && service != "git-receive-pack")) {
        return std::nullopt;
    }
    const auto reading_step = is_post ? Step::upload : Step::advertise;
    return GitRequest{service == "git-upload-pack" ? reading_step : Step::push, *repository};
}

bool speaks_v2(const http::Request& request) {
    const auto header = request.headers.get("Git-Protocol");
    const auto parameters = util::split(header, ':');
    return std::ranges::find(parameters, std::string_view("version=2")) != parameters.end() &&
           git::version_at_least(2, 18);
}

git::UploadRequest parse_upload(const Query& query) {
    auto request = git::UploadRequest::parse(query.body);
    if (!request) {
        throw http::BadMessage(400, "the body is not a request to git-upload-pack");
    }
    return std::move(*request);
}

Reply git_reply(Outcome outcome, Step step, std::string body) {
    auto reply = text_reply(outcome, 200, std::move(body),
                            step == Step::advertise ? git::k_advertisement_type : git::k_result_type);
    reply.response.headers.add("Cache-Control", "no-cache");
    return reply;
}

Reply GitHandler::serve(const Query& query, const GitRequest& request, const HeldRepository& held) {
    const auto url = request.repository.str();
    if (!held.view && held.outage) {
        throw util::Error(*held.outage);
    }
    if (!held.view) {
        return miss_reply(query, {model::Miss::k_repository, url});
    }
    const auto upload = request.step == Step::upload ? parse_upload(query) : git::UploadRequest();
    UploadPackRequest upload_request = {
        held.view, std::make_shared<HeldRepository>(held), speaks_v2(query.request),
        request.step == Step::upload ? std::optional(git::normalized_request(query.body)) : std::nullopt,
        !upload.wants.empty()};
    auto reply = git_reply(Outcome::hit, request.step, {});
    if (auto kept = m_upload_pack.find_cached(upload_request)) {
        reply.body = std::move(*kept);
    } else if (auto refusal = refusal_of(upload, held, url)) {
        reply = std::move(*refusal);
    } else {
        reply.body = m_upload_pack.run(std::move(upload_request));
    }
    return reply;
}

bool GitHandler::is_in_snapshot(const address::RepositoryUrl& url) const {
    return !m_holdings.store.index.repositories(url.key(), m_holdings.scope).empty();
}

HeldRepository GitHandler::find(const address::RepositoryUrl& url) {
    auto& store = m_holdings.store;
    const auto key = url.key();
    return store::retry_if_changed(store.index, [&] {
        const auto rows = store.index.repositories(key, m_holdings.scope);
        const bool is_shared = store.remote != nullptr && m_holdings.includes_cache;
        auto outage = is_shared ? store.remote->look_up_repository(key, rows.empty()) : std::nullopt;
        HeldRepository held = {nullptr, !rows.empty(),
                               m_holdings.includes_cache ? store.cache.repositories.find(key) : std::nullopt};
        held.outage = std::move(outage);
        held.is_withdrawn = held.cached && held.cached->is_withdrawn();
        if (held.is_withdrawn || (held.cached && !may_answer_for(*held.cached, url))) {
            held.cached.reset();
        }
        if (held.cached) {
            store.cache.eviction.touch(key);
        }
        held.leases = store.content.lease_git_objects(rows);
        if (held.is_in_snapshot || held.cached) {
            held.view = view_of(key, rows, held.cached);
        }
        return held;
    });
}

std::shared_ptr<const git::View> GitHandler::view_of(const std::string& key,
                                                     const std::vector<store::Held<model::Repository>>& rows,
                                                     const std::optional<store::CachedRepository>& cached) {
    const auto& store = m_holdings.store;
    auto sources = store.view_version(rows, cached);
    std::unique_lock all_views(m_mutex);
    auto& last = m_views[key];
    all_views.unlock();

    const std::scoped_lock one_view(last.mutex);
    if (last.sources != sources) {
        last.view = store.make_view(rows, cached, m_scratch);
        last.sources = std::move(sources);
    }
    return last.view;
}

} // namespace mirror::serve
