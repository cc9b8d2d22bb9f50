#pragma once

#include "mirror/client/isolate/enclosure.hpp"
#include "sockets.hpp"

#include <thread>

namespace mirror::isolate {

/// A thread that answers the program's look-ups, and notes the ports on which it was refused.
class Lookout : util::Immovable {
public:
    /// The sockets must outlive it.
    explicit Lookout(const Sockets& sockets);
    ~Lookout() { finish(); }

    /// Stops it.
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
