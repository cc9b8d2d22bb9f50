#include "service_manager.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>

namespace mirror::daemon {

bool ServiceManager::is_for_this_process(std::string_view variable) const {
    return m_environment.get(variable) == std::to_string(getpid());
}

PassedSockets ServiceManager::take_sockets() const {
    constexpr int k_first_descriptor = 3;
    constexpr std::uint64_t k_most = 256;
    const auto count = is_for_this_process("LISTEN_PID")
                           ? util::parse_number(m_environment.get("LISTEN_FDS")).value_or(0)
                           : 0;
    const auto listed = m_environment.get("LISTEN_FDNAMES");
    const auto names = util::split(listed, ':');
    PassedSockets sockets;
    for (std::size_t i = 0; i < std::min(count, k_most); ++i) {
        auto& kind = i < names.size() && names[i] == "transparent" ? sockets.transparent : sockets.proxy;
        kind.emplace_back(k_first_descriptor + static_cast<int>(i), "a socket that was passed in");
    }
    return sockets;
}

void ServiceManager::notify(std::string_view state) const {
    auto path = m_environment.get("NOTIFY_SOCKET");
    sockaddr_un address{};
    if (path.empty() || path.size() >= sizeof(address.sun_path)) {
        return;
    }
    path[0] = path[0] == '@' ? '\0' : path[0]; // An abstract name.
    address.sun_family = AF_UNIX;
    path.copy(address.sun_path, path.size());
    const util::File channel(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "the service manager's socket");
    sendto(channel.descriptor(), state.data(), state.size(), MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

std::optional<std::chrono::milliseconds> ServiceManager::watchdog_interval() const {
    const auto microseconds = util::parse_number(m_environment.get("WATCHDOG_USEC")).value_or(0);
    if (microseconds == 0 ||
        (!m_environment.get("WATCHDOG_PID").empty() && !is_for_this_process("WATCHDOG_PID"))) {
        return std::nullopt;
    }
    return std::chrono::milliseconds(std::max<std::uint64_t>(microseconds / 1000 / 3, 1));
}

} // namespace mirror::daemon
