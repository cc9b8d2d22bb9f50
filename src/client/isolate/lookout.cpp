#include "lookout.hpp"

#include "mirror/client/isolate/dns.hpp"

#include <netinet/in.h>
#include <poll.h>

#include <array>

namespace mirror::isolate {

Lookout::Lookout(const Sockets& sockets) : m_sockets(sockets), m_thread([this] { watch(); }) {}

const std::vector<RefusedPort>& Lookout::finish() {
    if (m_thread.joinable()) {
        m_stop.writer = {};
        m_thread.join();
    }
    return m_refused;
}

void Lookout::watch() {
    std::array<pollfd, 4> watched{{{m_stop.reader.descriptor(), POLLIN, 0},
                                   {m_sockets.refusals.descriptor(), POLLIN, 0},
                                   {m_sockets.dns.descriptor(), POLLIN, 0},
                                   {m_sockets.stub_dns.descriptor(), POLLIN, 0}}};
    while (watched[0].revents == 0) {
        poll(watched.data(), watched.size(), -1);
        note_refusals(); // First, since they belong to the name before.
        answer(m_sockets.dns);
        answer(m_sockets.stub_dns);
    }
}

void Lookout::answer(const util::File& socket) {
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

void Lookout::note_refusals() {
    constexpr std::size_t k_most_noted = 20;
    std::array<unsigned char, 128> packet{};
    while (recv(m_sockets.refusals.descriptor(), packet.data(), packet.size(), MSG_DONTWAIT) > 0) {
        const std::size_t tcp_header = (packet[0] & 0xfU) * 4UL;
        const auto port = static_cast<std::uint16_t>(packet[tcp_header] * 256U + packet[tcp_header + 1]);
        const bool is_new = std::none_of(m_refused.begin(), m_refused.end(), [&](const auto& known) {
            return known.port == port && known.name == m_last_name;
        });
        if (is_new && m_refused.size() < k_most_noted) {
            m_refused.push_back({port, m_last_name});
        }
    }
}

} // namespace mirror::isolate
