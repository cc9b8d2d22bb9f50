#pragma once

#include "mirror/util/environment.hpp"

#include <chrono>

namespace mirror::daemon {

/// Listening sockets that were opened for the daemon.
struct PassedSockets {
    std::vector<util::File> proxy;
    /// Those named "transparent".
    std::vector<util::File> transparent;
};

/// Speaks systemd's protocols for sockets, readiness and the watchdog, without its library, which cannot be
/// linked statically. Where there is no service manager it does nothing.
class ServiceManager {
public:
    explicit ServiceManager(util::Environment environment) : m_environment(std::move(environment)) {}

    /// Call it once.
    PassedSockets take_sockets() const;
    /// Sends a state such as "READY=1".
    void notify(std::string_view state) const;
    /// How often to send "WATCHDOG=1", if at all.
    std::optional<std::chrono::milliseconds> watchdog_interval() const;

private:
    bool is_for_this_process(std::string_view variable) const;

    util::Environment m_environment;
};

} // namespace mirror::daemon
