#pragma once

#include "mirror/git/listing.hpp"
#include "mirror/net/upstream/loopback_proxy.hpp"

#include <stop_token>

namespace mirror::cache {

/// Asks an upstream repository for its branches and tags over smart HTTP, with no process. It sends what git
/// would send along `route`, and reports to the route as the proxy would.
class RefLister {
public:
    /// The requests run on `executor`, an I/O thread's, and so share that thread's connections.
    RefLister(http::Server& server, http::asio::any_io_executor executor,
              upstream::LoopbackProxy::Route route, std::stop_token stop)
        : m_server(server), m_executor(std::move(executor)), m_route(std::move(route)),
          m_stop(std::move(stop)) {}

    /// Blocks. Throws if upstream is down. For a refusal or any unusual answer it returns nothing, since only
    /// git can tell what git would get.
    std::optional<git::Listing> list(const std::string& repository_url) const;

private:
    struct Answer {
        /// After any redirects.
        std::string url;
        /// Decoded. Nothing unless the answer is a 200 of the type that was expected.
        std::optional<std::string> body;
    };

    /// Throws if upstream is down.
    Answer exchange(upstream::Request request, std::string_view expected_type) const;

    http::Server& m_server;
    http::asio::any_io_executor m_executor;
    upstream::LoopbackProxy::Route m_route;
    std::stop_token m_stop;
};

} // namespace mirror::cache
