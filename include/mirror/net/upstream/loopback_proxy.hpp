#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/net/upstream/client.hpp"

namespace mirror::upstream {

/// A proxy on loopback for child programs, such as git. They look up names and follow redirects by
/// themselves, so only by sending their requests through a Client do they get its guard, parent proxy and
/// timeouts.
class LoopbackProxy {
    struct State;

public:
    /// Where one program's requests go. The callbacks may run on any thread, and must not block.
    struct Route {
        std::shared_ptr<Client> client;
        /// May change a request before it is sent.
        std::function<void(Request&)> on_request;
        /// Returns the status that the program gets.
        std::function<int(const util::Url&, const Failure&)> on_failure;
        std::function<void(const http::Response&)> on_response = [](const http::Response&) {};
        /// Is called whenever anything comes from upstream.
        std::function<void()> on_activity = [] {};
        /// Unless this is set, the Authorization header is dropped.
        bool may_log_in = false;
    };

    /// Opens a route, for as long as this lives, to whoever knows its secret. Other users share the loopback.
    class Ticket : util::Immovable {
    public:
        Ticket(const LoopbackProxy& proxy, Route route);
        ~Ticket();

        const std::string& secret() const { return m_secret; }
        /// For http_proxy and https_proxy. The program then does its own TLS, through a tunnel.
        std::string proxy_url() const;
        /// For the place of "SCHEME://" in a URL. The client then does the TLS, and sees every request.
        std::string prefix_for(std::string_view scheme) const;

    private:
        std::shared_ptr<State> m_state;
        std::string m_secret;
    };

    /// Listens on a free port. Counts each read and write in any `steps`, as Stream::count_steps_in does.
    explicit LoopbackProxy(http::Server& server, std::atomic<std::uint64_t>* steps = nullptr);

private:
    class Session;
    std::shared_ptr<State> m_state;
};

} // namespace mirror::upstream
