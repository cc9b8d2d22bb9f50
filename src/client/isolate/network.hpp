#pragma once

#include "mirror/client/isolate/sandbox.hpp"

#include <thread>

namespace mirror::isolate {

/// Brings up loopback in this network namespace, and opens the sockets there, in the order of `Sockets`.
std::vector<util::File> open_sockets(std::uint16_t proxy_port);

/// A socket stays in the namespace where it was opened, whichever process holds it.
struct Sockets {
    static Sockets from_list(std::vector<util::File> files);

    util::File proxy;
    util::File http;
    util::File https;
    util::File dns;
    /// At systemd-resolved's address, which resolv.conf names again if the host replaces that file.
    util::File stub_dns;
    /// Receives each TCP reset that `k_site_address` sends. It is closed if raw sockets are forbidden.
    util::File refusals;
};

/// A thread that answers the program's DNS queries, and records the ports on which it was refused.
class NetworkMonitor : util::Immovable {
public:
    /// The sockets must outlive the monitor.
    explicit NetworkMonitor(const Sockets& sockets) : m_sockets(sockets), m_thread([this] { watch(); }) {}
    ~NetworkMonitor() { finish(); }

    const std::vector<RefusedPort>& finish();

private:
    void watch();
    void answer(const util::File& socket);
    void note_refusals();

    const Sockets& m_sockets;
    util::Pipe m_stop;
    std::string m_last_name;
    std::vector<RefusedPort> m_refused;
    std::thread m_thread;
};

} // namespace mirror::isolate
