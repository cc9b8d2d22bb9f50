#pragma once

#include "janitor.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/cache/engine.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/lfs_links.hpp"
#include "mirrors.hpp"

namespace mirror::cache {

/// What an Engine consists of.
struct Shared {
    Shared(store::Store& own_store, http::Server& own_server, util::Path own_scratch,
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
    Janitor janitor{store.cache, on_problem};
    Mirrors mirrors{store.cache, janitor, git_proxy, on_problem};
};

/// What answering takes under one configuration.
struct Context : std::enable_shared_from_this<Context> {
    Context(Shared& engine, const Options& chosen, std::shared_ptr<upstream::Client> client,
            std::shared_ptr<serve::Handlers> held)
        : shared(engine), options(chosen), upstream(std::move(client)), handlers(std::move(held)) {}

    Shared& shared;
    const Options options;
    const std::shared_ptr<upstream::Client> upstream;
    const std::shared_ptr<serve::Handlers> handlers;
};

/// Runs a job on a worker. A cache that fails must not fail the request, so its error is only logged.
http::Task<> try_offload(Context& context, const std::function<void()>& job);

} // namespace mirror::cache
