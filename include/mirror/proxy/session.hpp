#pragma once

#include "mirror/http/server.hpp"
#include "mirror/proxy/responder.hpp"
#include "mirror/tls/authority.hpp"

#include <chrono>

namespace mirror::proxy {

/// One line of the access log.
struct Served {
    std::string client;
    std::string method;
    std::string url; ///< Redacted.
    int status;
    Outcome outcome;
    std::uint64_t bytes;
    std::chrono::steady_clock::duration duration;
    /// False if the client went away, or the body could not be finished.
    bool complete;
};

/// What connections use. The callbacks that report run on I/O threads, and must not block.
struct Services {
    http::Server& server;
    Responder& responder;
    tls::Authority& authority;
    /// Says why a client may not be served, if so. It runs on a worker.
    std::function<std::optional<std::string>(const http::Endpoint& client, const http::Endpoint& self)>
        refusal;
    std::function<void(const Served&)> on_served;
    std::function<void(const store::Miss&)> on_miss;
    std::function<void(const std::string&)> on_problem;
};

/// Serves one connection to its end.
http::Task<> serve_connection(http::Socket socket, const Services& services);

} // namespace mirror::proxy
