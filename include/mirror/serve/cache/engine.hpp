#pragma once

#include "mirror/serve/answerer.hpp"
#include "mirror/serve/cache/options.hpp"

namespace mirror::cache {

struct Shared;

/// The parts of a caching daemon that outlast a reload: downloads under way, and the threads that mirror
/// repositories and keep the cache within its size.
class Engine : util::Immovable {
public:
    using OnProblem = std::function<void(const std::string&)>;

    Engine(store::Store& store, http::Server& server, const util::Path& scratch, OnProblem on_problem);
    ~Engine();

    /// Git fetches through the daemon, and so under its rules. Serve this on loopback, and say where.
    std::shared_ptr<serve::Answerer> gateway();
    void set_gateway_address(const std::string& address);

    /// Answers from the snapshots, then the cache, then upstream.
    std::shared_ptr<serve::Answerer> make_answerer(const Options& options,
                                                   std::shared_ptr<serve::Responder> responder);

    /// Ends the threads. Call it before the server goes, and destroy this only after.
    void stop();

private:
    std::unique_ptr<Shared> m_shared;
};

} // namespace mirror::cache
