#pragma once

#include <atomic>
#include <cstdint>

namespace mirror::proxy {

/// Shows whether a daemon that is to stop still has work, and whether that work moves.
struct Traffic {
    std::atomic<std::size_t> open_requests = 0;
    std::atomic<std::uint64_t> steps = 0;
};

} // namespace mirror::proxy
