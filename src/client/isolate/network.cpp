#include "network.hpp"

#include "helpers.hpp"
#include "mirror/client/isolate/dns.hpp"

#include <fmt/core.h>

#include <linux/filter.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>

namespace mirror::isolate {
namespace {

constexpr std::uint32_t k_resolved_address = 0x7f000035;

sockaddr_in socket_address(std::uint32_t address, std::uint16_t port) {
    return {AF_INET, htons(port), {htonl(address)}, {}};
}

util::File make_socket(int type, int protocol = 0) {
    return {socket(AF_INET, type | SOCK_CLOEXEC, protocol), "a socket"};
}

void bring_up_loopback() {
    const auto control = make_socket(SOCK_DGRAM);
    ifreq request{};
    std::strcpy(request.ifr_name, "lo");
    request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    require(control.descriptor() >= 0 && ioctl(control.descriptor(), SIOCSIFFLAGS, &request) == 0,
            "bring up loopback");

    // If 127.0.0.1 is the only address, getaddrinfo with AI_ADDRCONFIG finds no IPv4 host.
    // Other clients do not need this second address, so a failure is ignored.
    std::strcpy(request.ifr_name, "lo:mirror");
    const auto address = socket_address(k_site_address, 0);
    std::memcpy(&request.ifr_addr, &address, sizeof(address));
    ioctl(control.descriptor(), SIOCSIFADDR, &request);
}

util::File bound_socket(int type, std::uint32_t address, std::uint16_t port) {
    const auto action = fmt::format("listen on port {}", port);
    const auto place = socket_address(address, port);
    auto file = make_socket(type);
    require(file.descriptor() >= 0 &&
                bind(file.descriptor(), reinterpret_cast<const sockaddr*>(&place), sizeof(place)) == 0 &&
                (type != SOCK_STREAM || listen(file.descriptor(), SOMAXCONN) == 0),
            action);
    return file;
}

util::File watch_refusals() {
    // A reset that answers the first packet of a connection has the sequence number 0.
    auto steps = std::to_array<sock_filter>({
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, 12}, // The source address.
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 6, k_site_address},
        {BPF_LDX | BPF_B | BPF_MSH, 0, 0, 0}, // Where the TCP header starts.
        {BPF_LD | BPF_B | BPF_IND, 0, 0, 13}, // Its flags.
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, TH_RST | TH_ACK},
        {BPF_LD | BPF_W | BPF_IND, 0, 0, 4}, // Its sequence number.
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0},
        {BPF_RET | BPF_K, 0, 0, UINT16_MAX},
        {BPF_RET | BPF_K, 0, 0, 0},
    });
    const sock_fprog filter = {static_cast<unsigned short>(steps.size()), steps.data()};
    auto file = make_socket(SOCK_RAW, IPPROTO_TCP);
    if (setsockopt(file.descriptor(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) != 0) {
        return {};
    }
    return file;
}

} // namespace

std::vector<util::File> open_sockets(std::uint16_t proxy_port) {
    bring_up_loopback();
    std::vector<util::File> files;
    files.push_back(bound_socket(SOCK_STREAM, INADDR_LOOPBACK, proxy_port));
    files.push_back(bound_socket(SOCK_STREAM, k_site_address, 80));
    files.push_back(bound_socket(SOCK_STREAM, k_site_address, 443));
    files.push_back(bound_socket(SOCK_DGRAM, INADDR_LOOPBACK, 53));
    files.push_back(bound_socket(SOCK_DGRAM, k_resolved_address, 53));
    if (auto refusals = watch_refusals(); refusals.descriptor() >= 0) {
        files.push_back(std::move(refusals));
    }
    return files;
}

Sockets Sockets::from_list(std::vector<util::File> files) {
    files.resize(6); // The last socket is optional.
    return {std::move(files[0]), std::move(files[1]), std::move(files[2]),
            std::move(files[3]), std::move(files[4]), std::move(files[5])};
}

const std::vector<RefusedPort>& NetworkMonitor::finish() {
    if (m_thread.joinable()) {
        m_stop.writer = {};
        m_thread.join();
    }
    return m_refused;
}

void NetworkMonitor::watch() {
    std::array<pollfd, 4> watched{{{m_stop.reader.descriptor(), POLLIN, 0},
                                   {m_sockets.refusals.descriptor(), POLLIN, 0},
                                   {m_sockets.dns.descriptor(), POLLIN, 0},
                                   {m_sockets.stub_dns.descriptor(), POLLIN, 0}}};
    while (watched[0].revents == 0) {
        poll(watched.data(), watched.size(), -1);
        note_refusals(); // First, since they belong to the previous lookup.
        answer(m_sockets.dns);
        answer(m_sockets.stub_dns);
    }
}

void NetworkMonitor::answer(const util::File& socket) {
    std::array<char, 512> packet{};
    sockaddr_in client{};
    auto* address = reinterpret_cast<sockaddr*>(&client);
    socklen_t length = sizeof(client);
    const auto size =
        recvfrom(socket.descriptor(), packet.data(), packet.size(), MSG_DONTWAIT, address, &length);
    if (size <= 0) {
        return;
    }
    if (const auto lookup = answer_query({packet.data(), static_cast<std::size_t>(size)})) {
        if (!lookup->name.empty()) {
            m_last_name = lookup->name;
        }
        sendto(socket.descriptor(), lookup->reply.data(), lookup->reply.size(), MSG_DONTWAIT, address,
               length);
    }
}

void NetworkMonitor::note_refusals() {
    constexpr std::size_t k_max_refusals = 20;
    std::array<unsigned char, 128> packet{};
    while (recv(m_sockets.refusals.descriptor(), packet.data(), packet.size(), MSG_DONTWAIT) > 0) {
        const std::size_t tcp_header = (packet[0] & 0xfU) * 4UL;
        const auto port = static_cast<std::uint16_t>(packet[tcp_header] * 256U + packet[tcp_header + 1]);
        const bool is_new = std::ranges::none_of(
            m_refused, [&](const auto& known) { return known.port == port && known.name == m_last_name; });
        if (is_new && m_refused.size() < k_max_refusals) {
            m_refused.push_back({port, m_last_name});
        }
    }
}

} // namespace mirror::isolate
