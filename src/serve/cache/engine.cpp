#include "mirror/serve/cache/engine.hpp"

#include "context.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/anonymous_tokens.hpp"
#include "mirror/serve/relay.hpp"

namespace mirror::cache {
namespace {

using serve::Query;
using serve::Reply;

class CachingMode : public serve::Mode {
public:
    explicit CachingMode(std::shared_ptr<Context> context) : m_context(std::move(context)) {}

    upstream::Client* upstream() override { return m_context->upstream.get(); }

    bool is_sure_miss(const Query& query) override {
        return m_context->engine.store.cache.entries.surely_lacks(policy::cache_key(query.route.url)) &&
               m_context->handlers->files.snapshots_surely_lack(query);
    }

    std::optional<Reply> answer_locally(const Query& query, std::optional<Reply>& held) override {
        if (held && !yields_to_upstream(query, *held)) {
            return std::move(held);
        }
        return serve::is_reading(query.request) ? answer_if_fresh(*m_context, query) : std::nullopt;
    }

    http::Task<Reply> on_file_miss(const Query& query, std::optional<Reply> held) override {
        const bool has_fallback = held && held->response.status < 400;
        const auto resource = ecosystems::find_on_hub(query.route.url);
        auto answering = resource ? answer_hub(*m_context, query, *resource, has_fallback)
                                  : answer_http(*m_context, query, has_fallback);
        auto reply = co_await std::move(answering);
        if (reply.response.status >= 400 || reply.outcome == serve::Outcome::stale) {
            const std::function<void()> replace = [&] {
                stand_in(*m_context, query, reply, std::move(held));
            };
            co_await m_context->engine.server.offload(replace);
        }
        co_return reply;
    }

    http::Task<Reply> on_git_fetch(const Query& query, serve::RequestBody& body, serve::GitRequest request,
                                   serve::HeldRepository held) override {
        return answer_git(*m_context, query, body, std::move(request), std::move(held));
    }

    http::Task<Reply> on_lfs_batch(const Query& query, const serve::LfsBatch& batch, Reply held) override {
        auto request = serve::outgoing(query);
        if (!batch.is_download || policy::has_credentials(request.headers, request.url)) {
            held = co_await serve::relay(*m_context->upstream, std::move(request), "bypass");
        } else if (!held.misses.empty()) {
            held = co_await serve::relink_batch(*m_context->upstream, m_context->engine.links, query, batch);
        }
        co_return held;
    }

    /// A cache that fails must not fail the request. But upstream cannot stand in for a snapshot in a bucket.
    bool tolerates(const util::Error& failure) override {
        if (failure.cause() == util::Error::Cause::unavailable) {
            return false;
        }
        m_context->engine.on_problem(util::describe(failure));
        return true;
    }

    /// A request that changes a URL or a repository makes the cached copy out of date.
    void after_relay(const Query& query, const Reply& reply) override {
        if (policy::is_safe_method(query.request.method)) {
            return;
        }
        auto& engine = m_context->engine;
        if (const auto push = serve::GitRequest::parse(query)) {
            engine.mirrors.outdate(push->repository.key());
        }
        try {
            const auto urls = policy::invalidated_by(query.route.url, reply.response);
            if (!urls.empty()) {
                engine.store.cache.database.wait_for_other_daemons();
            }
            for (const auto& url : urls) {
                engine.fills.outdate(policy::cache_key(url));
                engine.store.cache.entries.remove_url(policy::cache_key(url));
            }
        } catch (const util::Error& failure) {
            tolerates(failure);
        }
    }

private:
    std::shared_ptr<Context> m_context;
};

} // namespace

http::Task<> try_offload(Context& context, const std::function<void()>& job) {
    try {
        co_await context.engine.server.offload(job);
    } catch (const std::exception& error) {
        context.engine.on_problem(util::describe(error));
    }
}

Engine::Engine(store::Store& store, http::Server& server, const util::Path& scratch,
               std::atomic<std::uint64_t>& steps, OnProblem on_problem) {
    store.cache.database.create();
    m_state = std::make_unique<EngineState>(store, server, scratch, steps, std::move(on_problem));
}

Engine::~Engine() = default;

std::unique_ptr<serve::Mode> Engine::make_mode(const Options& options,
                                               std::shared_ptr<upstream::Client> client,
                                               std::shared_ptr<serve::Handlers> handlers) {
    m_state->maintenance.set_limit(options.max_size);
    client = upstream::with_anonymous_tokens(std::move(client), [](const util::Url& url) {
        const auto resource = ecosystems::find_on_hub(url);
        return resource ? resource->token_scope : "";
    });
    return std::make_unique<CachingMode>(
        std::make_shared<Context>(*m_state, options, std::move(client), std::move(handlers)));
}

void Engine::stop() {
    m_state->mirrors.stop();
    m_state->maintenance.stop();
}

} // namespace mirror::cache
