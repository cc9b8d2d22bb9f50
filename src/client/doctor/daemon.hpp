#pragma once

#include "mirror/client/doctor/clock.hpp"
#include "mirror/client/doctor/examine.hpp"

namespace mirror::doctor {

struct Space {
    std::uint64_t total = 0;
    std::uint64_t free = 0;
};

/// What a daemon says of itself.
struct Daemon {
    util::Url url;
    /// As HOST:PORT, with any other that the proxy variables know it by.
    util::Strings addresses{};
    /// The certificate, in DER.
    std::string authority{};
    util::Strings direct{};
    Clocks clocks{};
    std::optional<Space> disk{};
    /// It answers for the trial host. An older one would list that as a miss, or fetch it.
    bool takes_trials = false;

    /// True if a proxy setting with this value leads here.
    bool is_at(std::string_view proxy) const;
    /// True if clients are meant to reach the host without it.
    bool is_bypassed_for(std::string_view host) const;
};

struct Visit {
    std::optional<Daemon> daemon;
    Finding finding;
};

/// Asks the server that was named, or else those in the proxy variables.
Visit find_daemon(const Subject& subject);

/// Whether HTTPS works through the daemon for a client that trusts it.
Finding check_tunnel(const Daemon& daemon);

} // namespace mirror::doctor
