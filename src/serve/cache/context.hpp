#pragma once

#include "committer.hpp"
#include "maintenance.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/cache/engine.hpp"
#include "mirror/serve/companions.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/lfs.hpp"
#include "mirrors.hpp"

namespace mirror::cache {

struct EngineState {
    EngineState(store::Store& own_store, http::Server& own_server, util::Path own_scratch,
                std::atomic<std::uint64_t>& steps, Engine::OnProblem report)
        : store(own_store), server(own_server), scratch(std::move(own_scratch)),
          on_problem(std::move(report)), git_proxy(server, &steps) {}

    store::Store& store;
    http::Server& server;
    util::Path scratch;
    Engine::OnProblem on_problem;
    upstream::LoopbackProxy git_proxy;

    serve::Fills fills{};
    serve::LfsLinks links{};
    serve::RecentCompanions companions{};
    Maintenance maintenance{store, on_problem};
    Committer committer{store.cache.entries, maintenance, on_problem};
    Mirrors mirrors{store.cache, maintenance, server, git_proxy, on_problem};
};

/// What requests need under one configuration. A reload makes a new one.
struct Context : std::enable_shared_from_this<Context> {
    Context(EngineState& state, Options chosen, std::shared_ptr<upstream::Client> client,
            std::shared_ptr<serve::Handlers> held)
        : engine(state), options(std::move(chosen)), upstream(std::move(client)), handlers(std::move(held)) {}

    EngineState& engine;
    const Options options;
    const std::shared_ptr<upstream::Client> upstream;
    const std::shared_ptr<serve::Handlers> handlers;
};

/// Runs a job on a worker. A cache that fails must not fail the request, so its error is only logged.
http::Task<> try_offload(Context& context, const std::function<void()>& job);

/// With a copy to fall back on, the cache gives up on upstream before its client would.
std::chrono::seconds timeout_with_fallback(const Context& context, const util::Url& url);

/// Answers a GET or a HEAD as a shared cache does. An upstream failure becomes a reply. `has_fallback`
/// says that the caller could answer in upstream's place.
http::Task<serve::Reply> answer_http(Context& context, const serve::Query& query, bool has_fallback);

/// The same for a request to a hub, which may also be a POST.
http::Task<serve::Reply> answer_hub(Context& context, const serve::Query& query,
                                    ecosystems::HubResource resource, bool has_fallback);

/// True if a snapshot's reply counts only when upstream fails: it is an index, or an error that was recorded.
bool yields_to_upstream(const serve::Query& query, const serve::Reply& held);

/// Blocks. If upstream had no good `reply`, replaces it with the best that is held. `held` is the snapshots'.
void stand_in(Context& context, const serve::Query& query, serve::Reply& reply,
              std::optional<serve::Reply> held);

/// Blocks. Answers from a fresh cache entry, if there is one.
std::optional<serve::Reply> answer_if_fresh(Context& context, const serve::Query& query);

/// Answers a git fetch from a mirror of the repository, which is made or refreshed first, or relays it.
/// Throws upstream::Failure.
http::Task<serve::Reply> answer_git(Context& context, const serve::Query& query, serve::RequestBody& body,
                                    serve::GitRequest request, serve::HeldRepository held);

} // namespace mirror::cache
