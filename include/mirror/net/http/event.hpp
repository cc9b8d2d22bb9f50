#pragma once

#include "mirror/net/http/asio.hpp"
#include "mirror/util/handle.hpp"

#include <chrono>
#include <list>
#include <mutex>

namespace mirror::http {

/// Wakes coroutines on any I/O thread, from any thread. Read `count`, then look at what is awaited, then
/// `wait`: a change in between is not missed.
class Event : util::Immovable {
public:
    std::uint64_t count();
    void notify();

    /// Returns once there have been more than `seen` notifications, or after `longest`.
    Task<> wait(std::uint64_t seen, std::chrono::milliseconds longest = std::chrono::hours(1));

private:
    class Waiter;

    std::mutex m_mutex;
    std::uint64_t m_count = 0;
    std::list<Waiter*> m_waiters;
};

} // namespace mirror::http
