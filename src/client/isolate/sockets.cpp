#include "sockets.hpp"

#include "mirror/client/isolate/dns.hpp"
#include "obstacle.hpp"

#include <fmt/core.h>

#include <linux/filter.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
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

    // With no address but 127.0.0.1, getaddrinfo finds nothing for a client that asks for IPv4 with
    // AI_ADDRCONFIG. All others work without this one, so a failure is let pass.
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

std::array<util::File*, 6> members_of(Sockets& sockets) {
    return {&sockets.proxy, &sockets.http,     &sockets.https,
            &sockets.dns,   &sockets.stub_dns, &sockets.refusals};
}

} // namespace

Sockets Sockets::open(std::uint16_t proxy_port) {
    bring_up_loopback();
    Sockets sockets;
    sockets.proxy = bound_socket(SOCK_STREAM, INADDR_LOOPBACK, proxy_port);
    sockets.http = bound_socket(SOCK_STREAM, k_site_address, 80);
    sockets.https = bound_socket(SOCK_STREAM, k_site_address, 443);
    sockets.dns = bound_socket(SOCK_DGRAM, INADDR_LOOPBACK, 53);
    sockets.stub_dns = bound_socket(SOCK_DGRAM, k_resolved_address, 53);
    sockets.refusals = watch_refusals();
    return sockets;
}

Sockets Sockets::from_list(std::vector<util::File> files) {
    Sockets sockets;
    for (std::size_t i = 0; i < files.size(); ++i) {
        *members_of(sockets).at(i) = std::move(files[i]);
    }
    return sockets;
}

std::vector<util::File> Sockets::into_list() {
    std::vector<util::File> files;
    for (auto* member : members_of(*this)) {
        if (member->descriptor() >= 0) {
            files.push_back(std::move(*member));
        }
    }
    return files;
}

} // namespace mirror::isolate
