#include "mirror/serve/cache/engine.hpp"

#include "context.hpp"
#include "mode.hpp"

namespace mirror::cache {

Engine::Engine(store::Store& store, http::Server& server, const util::Path& scratch,
               std::atomic<std::uint64_t>& steps, OnProblem on_problem) {
    store.cache.database.create();
    m_shared = std::make_unique<Shared>(store, server, scratch, steps, std::move(on_problem));
}

Engine::~Engine() = default;

std::unique_ptr<serve::Mode> Engine::make_mode(const Options& options,
                                               std::shared_ptr<upstream::Client> client,
                                               std::shared_ptr<serve::Handlers> handlers) {
    m_shared->janitor.set_limit(options.max_size);
    return make_caching_mode(
        std::make_shared<Context>(*m_shared, options, std::move(client), std::move(handlers)));
}

void Engine::stop() {
    m_shared->mirrors.stop();
    m_shared->janitor.stop();
}

} // namespace mirror::cache
