#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/cache/options.hpp"
#include "mirror/serve/mode.hpp"

namespace mirror::cache {

struct EngineState;

/// The parts of a caching daemon that outlast a reload: downloads under way, and the threads that mirror
/// repositories and keep the cache within its size.
class Engine : util::Immovable {
public:
    using OnProblem = std::function<void(const std::string&)>;

    /// `steps` counts the reads and writes of the git processes that refresh repositories.
    Engine(store::Store& store, http::Server& server, const util::Path& scratch,
           std::atomic<std::uint64_t>& steps, OnProblem on_problem);
    ~Engine();

    /// Answers from the snapshots, then the cache, then upstream.
    std::unique_ptr<serve::Mode> make_mode(const Options& options, std::shared_ptr<upstream::Client> client,
                                           std::shared_ptr<serve::Handlers> handlers);

    /// Ends the threads. Call this, then destroy the server, then destroy the Engine.
    void stop();

private:
    std::unique_ptr<EngineState> m_state;
};

} // namespace mirror::cache
