#pragma once

#include "mirror/store/misses.hpp"
#include "mirror/util/network.hpp"

namespace mirror::daemon {

struct Settings {
    /// Each as ADDR:PORT. Port 0 takes any free one.
    util::Strings listen;
    store::Scope scope;
    std::size_t threads = 2;
    std::vector<util::Network> allow = util::private_networks();
    /// For the life of one command: it answers only its own user and root, and logs only problems.
    bool is_private = false;
};

/// An offline mirror of a store. It serves from when it is made until it goes.
class Daemon {
public:
    Daemon(store::Store& store, Settings settings);
    ~Daemon();

    /// Where it listens, as http://ADDR:PORT.
    const std::vector<util::Url>& urls() const;
    /// The CA's certificate, in DER.
    const std::string& authority() const;
    /// A private folder that lasts as long as the daemon.
    const util::Path& scratch() const;
    std::vector<store::Miss> misses() const;

private:
    class Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace mirror::daemon
