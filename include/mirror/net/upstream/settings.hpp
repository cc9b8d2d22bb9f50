#pragma once

#include "mirror/address/rewrites.hpp"
#include "mirror/net/http/transfers.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/network.hpp"
#include "mirror/util/url.hpp"

#include <chrono>
#include <functional>

namespace mirror::upstream {

/// How a client reaches upstream.
struct Settings {
    /// For a client that acts for one user, rather than for a daemon's clients.
    static Settings for_user(util::Environment environment);

    /// A daemon's name, for Via headers. Empty for a client that is no proxy.
    std::string name;
    /// If set, this gives the proxy and the trusted roots, and any address may be reached.
    std::optional<util::Environment> user;
    /// With `user`: the URLs come from a stranger's manifest, so only public addresses may be reached.
    bool is_anonymous = false;
    /// With `user`: if set, the URLs come from a scanned tree, so a site may be at a loopback or link-local
    /// address only if this says that the user chose it. It may run on any thread.
    std::function<bool(const util::Url&)> is_chosen;
    /// An http:// or socks5:// parent, with any login as its user info.
    std::optional<util::Url> proxy;
    /// Roots to trust beside the system's.
    util::Path ca_file;
    /// Loopback, link-local and private addresses that may be connected to after all.
    std::vector<util::Network> allowed;
    /// Beside 443.
    std::vector<std::uint16_t> connect_ports;
    address::Rewrites rewrites;
    std::chrono::seconds connect_timeout{10};
    std::chrono::seconds first_byte_timeout{30};
    std::chrono::seconds stall_timeout{60};
    /// Where responses are listed while they are read; may be null.
    http::Transfers* transfers = nullptr;
};

/// The proxy that http_proxy, https_proxy, all_proxy and no_proxy, in either case, choose for `url`.
std::optional<util::Url> proxy_for(const util::Url& url, const util::Environment& environment);

} // namespace mirror::upstream
