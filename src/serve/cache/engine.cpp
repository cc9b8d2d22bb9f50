#include "context.hpp"
#include "git_cache.hpp"
#include "http_cache.hpp"
#include "lfs_cache.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/dispatcher.hpp"
#include "mirror/serve/relay.hpp"

namespace mirror::cache {
namespace {

using serve::Query;
using serve::Reply;

bool is_recorded_error(const Reply& reply) {
    const int status = reply.response.status;
    return status >= 400 && status != 412 && status != 416; // Those two come of the request's own conditions.
}

class CachingAnswerer : public serve::Dispatcher {
public:
    explicit CachingAnswerer(std::shared_ptr<Context> context)
        : Dispatcher(context->shared.server, context->responder), m_context(std::move(context)) {}

    http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::End& end) override {
        try {
            co_await m_context->upstream->open_tunnel(site, via, end);
        } catch (const upstream::Failure& failure) {
            throw http::BadMessage(failure.status, util::describe(failure));
        }
    }

private:
    void admit(const Query& query) override {
        m_context->upstream->require_no_loop(query.request.headers.get("Via"));
    }

    http::Task<Reply> on_git_fetch(Query& query, serve::RequestBody& body,
                                   serve::GitRequest request) override {
        return answer_git(*m_context, query, body, std::move(request));
    }

    http::Task<Reply> on_lfs_batch(Query& query, serve::RequestBody& body) override {
        return answer_lfs(*m_context, query, body);
    }

    http::Task<Reply> on_download(const Query& query) override {
        auto& files = m_context->responder->files;
        std::optional<Reply> held;
        const std::function<void()> at_hand = [&] {
            held = files.answer_from_snapshots(query);
            // What failed for a recording may be there by now.
            if (!held || is_recorded_error(*held)) {
                held = answer_if_fresh(*m_context, query);
            }
        };
        co_await m_context->shared.server.offload(at_hand);
        if (held) {
            co_return std::move(*held);
        }
        auto reply = co_await answer_http(*m_context, query);
        // Held packages make an index of their own, which stands in where upstream's has nothing.
        if (reply.outcome == serve::Outcome::error || reply.response.status == 404 ||
            reply.response.status >= 500) {
            const std::function<void()> in_index = [&] { held = files.answer_from_index(query); };
            co_await m_context->shared.server.offload(in_index);
        }
        if (held) {
            held->made_from.reset(); // Upstream's failure went into it too.
        }
        co_return held && held->outcome == serve::Outcome::hit ? std::move(*held) : std::move(reply);
    }

    http::Task<Reply> on_other(const Query& query, serve::RequestBody& body) override {
        const auto push = serve::GitRequest::parse(query);
        auto request = serve::outgoing(query, body);
        request.first_byte_timeout = push ? std::optional(serve::k_git_timeout) : std::nullopt;
        auto reply = co_await serve::relay(*m_context->upstream, request, "method");
        if (!policy::is_safe_method(request.method)) {
            const std::function<void()> invalidate = [&] {
                for (const auto& url : policy::invalidated_by(request.url, reply.response)) {
                    m_context->shared.fills.outdate(policy::cache_key(url));
                    m_context->shared.store.cache.remove_url(policy::cache_key(url));
                }
                if (push) {
                    m_context->shared.mirrors.outdate(push->repository.key());
                }
            };
            co_await try_offload(*m_context, invalidate);
        }
        co_return reply;
    }

    std::shared_ptr<Context> m_context;
};

} // namespace

Engine::Engine(store::Store& store, http::Server& server, const util::Path& scratch,
               std::atomic<std::uint64_t>& steps, OnProblem on_problem) {
    store.cache.create();
    m_shared = std::make_unique<Shared>(store, server, scratch, steps, std::move(on_problem));
}

Engine::~Engine() = default;

std::shared_ptr<serve::Answerer> Engine::make_answerer(Options options,
                                                       std::shared_ptr<serve::Responder> responder) {
    options.upstream.name = m_shared->name;
    auto answerer = std::make_shared<CachingAnswerer>(
        std::make_shared<Context>(*m_shared, options, std::move(responder)));
    m_shared->janitor.set_limit(options.max_size);
    return answerer;
}

void Engine::stop() {
    m_shared->mirrors.stop();
    m_shared->janitor.stop();
}

} // namespace mirror::cache
