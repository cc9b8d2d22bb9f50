#pragma once

#include "mirror/net/tls/authority.hpp"
#include "mirror/serve/client_limits.hpp"
#include "mirror/serve/dispatcher.hpp"
#include "mirror/serve/reply_table.hpp"
#include "mirror/serve/traffic.hpp"
#include "mirror/serve/users.hpp"

namespace mirror::serve {

/// The settings that a reload replaces. A request keeps the configuration that it began with.
struct Configuration {
    std::shared_ptr<Dispatcher> dispatcher;
    std::shared_ptr<tls::Authority> authority;
    /// Returns the reason for refusing a client, or nothing to admit it.
    std::function<std::optional<std::string>(const http::Endpoint& client, const http::Endpoint& self)>
        refusal;
    /// Globs for the hosts that are never decrypted.
    util::Strings tunnels{};
    /// Where CONNECT may lead; empty for anywhere.
    std::vector<std::uint16_t> connect_ports{};
    /// If true, `refusal` runs on a worker.
    bool refusal_blocks = false;
    /// May be null.
    std::shared_ptr<ReplyTable> replies{};
    ClientLimits limits{};
    /// Null unless clients must log in.
    std::shared_ptr<Users> users{};
};

/// What connections use. The callbacks run on I/O threads, and must not block.
struct Services {
    http::Server& server;
    Traffic& traffic;
    std::function<std::shared_ptr<const Configuration>()> configuration;
    std::function<void(const AccessRecord&)> on_served;
    std::function<void(const model::Miss&)> on_miss;
    std::function<void(const std::string&)> on_problem;
};

enum class Port {
    proxy,
    /// Clients connect as if to the site itself, with no proxy settings.
    transparent,
};

/// Serves one connection to its end.
http::Task<> serve_connection(http::Socket socket, Port port, const Services& services);

} // namespace mirror::serve
