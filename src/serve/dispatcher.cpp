#include "mirror/serve/dispatcher.hpp"

#include "fetch_links.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/serve/relay.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

/// On a 401, git would ask its user for a password for a host that does not exist.
Reply private_repository_reply(const Route& route) {
    return text_reply(
        Outcome::refused, 403,
        fmt::format(
            "{0} asks for a login, so this repository is private or does not exist.\n"
            "The mirror has no ssh key. To use your own, fetch in a shell that `mirror env` has set up\n"
            "for a cache, or have the mirror's operator add --direct {0}.\n",
            route.url.host));
}

} // namespace

http::Task<Reply> Dispatcher::answer(Query& query, RequestBody& body) {
    if (const auto reason = refusal_of(query.route)) {
        co_return denied_reply(query.route.url, *reason);
    }
    Reply reply;
    try {
        reply = co_await route(query, body);
    } catch (const upstream::Failure& failure) {
        reply = failure_reply(query, failure);
    }
    if (query.route.is_rewritten_git && reply.response.status == 401) {
        reply = private_repository_reply(query.route);
    }
    co_return reply;
}

std::optional<std::string> Dispatcher::refusal_of(const Route& route) const {
    const auto& rules = *m_handlers->rules;
    if (route.kind != Route::Kind::page) {
        return rules.refusal(route.url);
    }
    return !rules.empty() && ecosystems::match_index(route.url) ? rules.denial(route.url) : std::nullopt;
}

http::Task<Reply> Dispatcher::route(Query& query, RequestBody& body) {
    if (query.route.kind == Route::Kind::page) {
        return page(query, body);
    }
    const auto& request = query.request;
    const bool is_online = m_mode->upstream() != nullptr;
    if (is_online) {
        m_mode->upstream()->require_no_loop(request.headers.get("Via"));
    }
    if (const auto found = GitRequest::parse(query)) {
        return found->step == GitRequest::Step::push && is_online ? relay_request(query, body, true)
                                                                  : git(query, body, *found);
    }
    // Another API may use the same path. That matters only online, where its requests must be relayed.
    if (LfsBatch::is_asked_for(query) &&
        (!is_online || util::contains(request.headers.get("Content-Type"), "git-lfs"))) {
        return lfs_batch(query, body);
    }
    const bool is_download = (is_reading(request) && request.body_size == 0) || is_posted_question(query);
    return is_download || !is_online ? download(query, body) : relay_request(query, body, false);
}

http::Task<Reply> Dispatcher::page(Query& query, RequestBody& body) {
    co_await load_body(query, body);
    Reply reply;
    const std::function<void()> job = [&] {
        auto from_index = m_handlers->files.answer_as_index(query);
        query.route.url.user_info = query.login; // For client set-up to carry.
        reply = from_index ? std::move(*from_index) : m_handlers->pages(query);
    };
    co_await m_server.offload(job);
    co_return reply;
}

http::Task<Reply> Dispatcher::git(Query& query, RequestBody& body, GitRequest request) {
    co_await load_body(query, body);
    if (request.step == GitRequest::Step::push) {
        co_return text_reply(Outcome::refused, 403, "This mirror is read-only; it takes no pushes.\n");
    }
    HeldRepository held;
    const std::function<void()> job = [&] {
        try {
            held = m_handlers->git.find(request.repository);
        } catch (const util::Error& failure) {
            // Upstream cannot stand in for a snapshot, since its tags may have moved.
            if (m_handlers->git.is_in_snapshot(request.repository) || !m_mode->tolerates(failure)) {
                throw;
            }
        }
    };
    co_await m_server.offload_slow(job); // It may have to unpack the repository from a bundle.
    auto reply = co_await m_mode->on_git_fetch(query, body, std::move(request), std::move(held));
    co_return reply;
}

http::Task<Reply> Dispatcher::lfs_batch(Query& query, RequestBody& body) {
    co_await load_body(query, body);
    std::optional<LfsBatch> batch;
    Reply held;
    const std::function<void()> job = [&] {
        held = batch.emplace(query).answer(query, [&](const util::Url& url) {
            try {
                return m_handlers->files.holds(url);
            } catch (const util::Error& failure) {
                if (!m_mode->tolerates(failure)) {
                    throw;
                }
                return false;
            }
        });
    };
    co_await m_server.offload(job);
    auto reply = co_await m_mode->on_lfs_batch(query, *batch, std::move(held));
    co_return reply;
}

http::Task<Reply> Dispatcher::download(Query& query, RequestBody& body) {
    if (query.request.body_size != 0) {
        co_await load_body(query, body);
    }
    const auto resource = ecosystems::find_on_hub(query.route.url);
    auto answering = resource ? m_hubs.answer(query, *resource, m_mode->upstream() != nullptr)
                     : needs_fetch_links(query) ? answer_with_fetch_links(m_server, query, m_answer_file)
                                                : file(query);
    auto reply = co_await std::move(answering);
    co_return reply;
}

http::Task<Reply> Dispatcher::file(const Query& query) {
    std::optional<Reply> reply;
    std::optional<Reply> held;
    const std::function<void()> job = [&] {
        held = m_handlers->files.answer_from_snapshots(query);
        reply = m_mode->answer_locally(query, held);
    };
    if (!m_mode->is_sure_miss(query)) {
        co_await m_server.offload(job);
    }
    if (!reply) {
        reply = co_await m_mode->on_file_miss(query, std::move(held));
        reply->made_from.reset(); // It may depend on upstream too.
    }
    if (auto& response = reply->response; response.status == 200 && !response.headers.has("Location") &&
                                          ecosystems::needs_location(query.route.url)) {
        response.headers.add("Location", query.route.url.str());
    }
    co_return std::move(*reply);
}

http::Task<Reply> Dispatcher::relay_request(const Query& query, RequestBody& body, bool is_push) {
    m_mode->before_relay(query);
    auto request = outgoing(query);
    if (query.request.body_size != 0) {
        request.read_body = [&body] { return body.read_piece(); };
        request.body_size = query.request.body_size;
    } else if (query.request.headers.has("Content-Length")) {
        request.body = "";
    }
    request.first_byte_timeout = is_push ? std::optional(k_git_timeout) : std::nullopt;
    auto reply = co_await relay(*m_mode->upstream(), std::move(request), "method");
    const std::function<void()> job = [&] { m_mode->after_relay(query, reply); };
    co_await m_server.offload_slow(job); // It may wait for a commit.
    co_return reply;
}

http::Task<> Dispatcher::open_tunnel(const util::Url& site, const std::string& via, http::TunnelEnd& end) {
    if (m_mode->upstream() == nullptr) {
        throw http::BadMessage(
            403, site.host + " is never decrypted here, and an offline mirror opens no connection");
    }
    try {
        co_await m_mode->upstream()->open_tunnel(site, via, end);
    } catch (const upstream::Failure& failure) {
        throw http::BadMessage(failure.status, util::describe(failure));
    }
}

http::Task<> Dispatcher::load_body(Query& query, RequestBody& body) {
    query.body = co_await body.read_whole();
    if (!query.body.empty() && query.request.headers.has("Content-Encoding")) {
        const std::function<void()> decode = [&] {
            query.body = decode_request_body(query.request, std::move(query.body));
        };
        co_await m_server.offload(decode);
    }
}

} // namespace mirror::serve
