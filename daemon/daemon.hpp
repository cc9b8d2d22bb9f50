#pragma once

#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/misses.hpp"
#include "mirror/util/interruption.hpp"
#include "service_manager.hpp"
#include "settings.hpp"

namespace mirror::daemon {

/// Serves a store, from construction until destruction.
class Daemon {
public:
    /// Passed sockets replace the listening addresses of the same kind in `settings`. With a replica,
    /// it serves that, and takes only the certificate authority from `store`.
    Daemon(store::Store& store, const Settings& settings, PassedSockets sockets = {},
           const bucket::Replica* replica = nullptr);
    ~Daemon();

    /// Reports readiness, and returns after SIGINT or SIGTERM once open requests have drained. SIGHUP reloads
    /// from `read_settings`. `signals` must hold all three.
    void serve_until_stopped(const util::SignalQueue& signals, const ServiceManager& manager,
                             const std::function<Settings()>& read_settings);
    /// Also serves these sockets, without access control: they are in a network namespace that holds only the
    /// isolated command. Call it once. A reload does not affect them.
    void serve_isolated(PassedSockets sockets);

    /// Where it listens as a proxy, as http://ADDR:PORT.
    const std::vector<util::Url>& urls() const;
    /// The CA's certificate, in DER.
    std::string authority() const;
    /// A private folder that lasts as long as the daemon.
    const util::Path& scratch() const;
    std::vector<model::Miss> misses() const;
    void note(const std::string& message);

private:
    class Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace mirror::daemon
