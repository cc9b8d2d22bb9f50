#pragma once

#include "mirror/util/file.hpp"

#include <vector>

namespace mirror::isolate {

/// Opened inside the network namespace, where they stay whichever process holds them.
struct Sockets {
    /// Brings up this network namespace's loopback, and opens them on it.
    static Sockets open(std::uint16_t proxy_port);
    static Sockets from_list(std::vector<util::File> files);
    std::vector<util::File> into_list();

    util::File proxy;
    util::File http;
    util::File https;
    util::File dns;
    /// Where systemd-resolved would be, which resolv.conf names again if the host replaces that file.
    util::File stub_dns;
    /// Gets a copy of each IP packet with which the site address refuses a connection. It is not open where
    /// raw sockets are forbidden.
    util::File refusals;
};

} // namespace mirror::isolate
