#pragma once

#include "mirror/serve/traffic.hpp"
#include "mirror/store/misses.hpp"
#include "service_manager.hpp"
#include "settings.hpp"

namespace mirror::daemon {

/// A mirror of a store. It serves from when it is made until it goes.
class Daemon {
public:
    /// Sockets that are passed take the place of the settings' own of their kind.
    Daemon(store::Store& store, const Settings& settings, PassedSockets sockets = {});
    ~Daemon();

    /// New requests get these settings, and those under way keep the old. If it throws, nothing has changed.
    void reload(const Settings& settings);
    void stop_listening();
    /// Also serves these, to anyone: they listen in a network namespace that only a guest is in. Call it
    /// once. A reload does not reach them.
    void serve_enclosed(PassedSockets sockets);

    /// Where it listens as a proxy, as http://ADDR:PORT.
    const std::vector<util::Url>& urls() const;
    /// The CA's certificate, in DER.
    std::string authority() const;
    /// A private folder that lasts as long as the daemon.
    const util::Path& scratch() const;
    std::vector<model::Miss> misses() const;
    const serve::Traffic& traffic() const;
    bool is_responsive(std::chrono::milliseconds patience);
    void note(const std::string& message);
    void warn(const std::string& message);

private:
    class Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace mirror::daemon
