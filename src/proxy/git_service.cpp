#include "git_service.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::proxy {
namespace {

constexpr std::string_view k_result_type = "application/x-git-upload-pack-result";

enum class Step { advertise, upload, push };

struct GitRequest {
    Step step;
    address::RepositoryUrl repository;
};

std::optional<GitRequest> recognize(const Query& query) {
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

std::string protocol_of(const http::Request& request) {
    const auto header = request.headers.get("Git-Protocol");
    const auto parameters = util::split(header, ':');
    const bool wants_v2 = std::find(parameters.begin(), parameters.end(), "version=2") != parameters.end();
    return wants_v2 && git::version_at_least(2, 18) ? "version=2" : "";
}

Reply run_upload_pack(const Query& query, const std::shared_ptr<const git::View>& view, Step step) {
    const auto protocol = protocol_of(query.request);
    const bool advertise = step == Step::advertise;
    auto body = std::make_unique<ProgramBody>(view->upload_pack(protocol, advertise), query.body);
    body->resources = view;
    if (advertise && protocol.empty()) {
        body->prefix = git::pkt_line("# service=git-upload-pack\n") + "0000";
    }
    auto reply = text_reply(Outcome::hit, 200, {},
                            advertise ? "application/x-git-upload-pack-advertisement" : k_result_type);
    reply.response.headers.add("Cache-Control", "no-cache");
    reply.body = std::move(body);
    return reply;
}

/// Git shows no HTTP error body on a POST, but it does show an error packet in a 200.
Reply refuse_upload(Outcome outcome, std::string_view message) {
    return text_reply(outcome, 200, git::error_packet(util::trim(message)), k_result_type);
}

Reply upload(const Query& query, const std::shared_ptr<const git::View>& view, const std::string& url) {
    const auto request = git::UploadRequest::parse(query.body);
    if (!request) {
        throw http::BadMessage(400, "the body is not a request to git-upload-pack");
    }
    if (const auto unheld = view->first_unheld(request->wants)) {
        const store::Miss miss = {store::Miss::k_commit, url, *unheld};
        auto reply = refuse_upload(Outcome::miss, miss_message(miss));
        reply.misses = {miss};
        return reply;
    }
    // Left to upload-pack, such a client starts one fetch inside another without end.
    if (request->filtered && view->is_shallow() && !request->knows_of_shallow) {
        return refuse_upload(
            Outcome::refused,
            fmt::format("this mirror holds {} shallow, so it cannot serve a partial clone of its whole "
                        "history. Add --depth 1 or drop --filter, or pack it without --shallow.",
                        url));
    }
    return run_upload_pack(query, view, Step::upload);
}

} // namespace

GitService::GitService(store::Store& store, store::Scope scope, util::Path scratch)
    : m_store(store), m_scope(std::move(scope)), m_scratch(std::move(scratch)) {}

std::optional<Reply> GitService::answer(const Query& query) {
    const auto request = recognize(query);
    if (!request) {
        return std::nullopt;
    }
    if (request->step == Step::push) {
        return text_reply(Outcome::refused, 403, "This mirror is read-only; it takes no pushes.\n");
    }
    const auto url = request->repository.str();
    const auto view = view_of(request->repository.key());
    if (!view) {
        return miss_reply(query, {store::Miss::k_repository, url});
    }
    return request->step == Step::upload ? upload(query, view, url)
                                         : run_upload_pack(query, view, Step::advertise);
}

std::shared_ptr<const git::View> GitService::view_of(const std::string& key) {
    const auto held = m_store.index.repositories(key, m_scope);
    if (held.empty()) {
        return nullptr;
    }
    std::vector<std::int64_t> ids;
    ids.reserve(held.size());
    for (const auto& row : held) {
        ids.push_back(row.id);
    }
    std::unique_lock all_views(m_mutex);
    auto& cached = m_views[key];
    all_views.unlock();

    const std::scoped_lock one_view(cached.mutex);
    if (cached.ids != ids) {
        cached.view = m_store.make_view(held, m_scratch);
        cached.ids = std::move(ids);
    }
    return cached.view;
}

} // namespace mirror::proxy
