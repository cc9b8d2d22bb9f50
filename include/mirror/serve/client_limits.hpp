#pragma once

#include <chrono>
#include <cstddef>

namespace mirror::serve {

struct ClientLimits {
    /// Per client address. One address may be a whole building behind NAT.
    std::size_t connections = 4096;
    /// For a request's whole header, for a TLS handshake, and for silence in a request's body.
    std::chrono::seconds idle_timeout{60};
};

} // namespace mirror::serve
