#pragma once

#include "mirror/net/http/asio.hpp"

#include <atomic>
#include <chrono>

namespace mirror::http {

/// One side of a tunnel.
struct TunnelEnd {
    Socket socket;
    /// What has been read from it already, and is still to be passed on.
    std::string received;
};

/// Copies bytes both ways, unread, until both sides have closed, one breaks, or none move for `longest_idle`.
/// Counts each write in any `steps`, and returns how many bytes went to the client.
Task<std::uint64_t> splice(TunnelEnd& client, TunnelEnd& server, std::chrono::seconds longest_idle,
                           std::atomic<std::uint64_t>* steps = nullptr);

} // namespace mirror::http
