#pragma once

#include "log.hpp"
#include "mirror/net/http/asio.hpp"
#include "mirror/serve/cache/options.hpp"
#include "mirror/serve/client_limits.hpp"
#include "mirror/serve/mode.hpp"
#include "mirror/store/index.hpp"

namespace mirror::daemon {

struct Settings {
    /// Port 0 takes any free one.
    std::vector<http::Endpoint> listen;
    std::vector<http::Endpoint> transparent{};
    std::size_t threads = 2;
    /// Empty for the user's own.
    util::Path store{};
    /// Where that was given, for an error about it.
    std::string store_where{};
    Log::Style log_style = Log::Style::text;

    // A reload changes those below.
    bool is_caching = false;
    store::Scope scope{};
    /// Where the scope was given, for an error about it.
    std::string scope_where{};
    std::vector<util::Network> allow = util::private_networks();
    serve::ClientLimits limits{};
    util::Strings direct{};
    util::Strings tunnels{};
    /// Both are empty for the store's own authority.
    util::Path ca_certificate{};
    util::Path ca_key{};
    cache::Options cache{};
    /// How much of the disk git's answers may take.
    std::optional<std::uint64_t> pack_cache{};

    /// Takes the place of the mode, for a daemon that records.
    std::function<std::unique_ptr<serve::Mode>(http::Server&, std::shared_ptr<serve::Handlers>)> make_mode{};
    /// For the life of one command: it answers only its own user and root, and logs only problems.
    bool is_private = false;
};

} // namespace mirror::daemon
