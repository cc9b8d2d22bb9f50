#pragma once

#include "mirror/net/http/event.hpp"

#include <atomic>

namespace mirror::http {

/// Limits how many coroutines run at once, across I/O threads. The first to come is the first to run.
class Semaphore : util::Immovable {
public:
    explicit Semaphore(std::uint64_t limit) : m_limit(limit) {}

    /// Holds a place in the queue. After `wait`, it holds a slot until it is destroyed.
    class Ticket : util::Immovable {
    public:
        explicit Ticket(Semaphore& turns) : m_turns(turns), m_number(turns.m_issued++) {}
        ~Ticket() { m_turns.m_ended.notify(); }

        Task<> wait();

    private:
        Semaphore& m_turns;
        std::uint64_t m_number;
    };

private:
    const std::uint64_t m_limit;
    std::atomic<std::uint64_t> m_issued = 0;
    Event m_ended;
};

} // namespace mirror::http
