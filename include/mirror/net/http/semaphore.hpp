#pragma once

#include "mirror/net/http/event.hpp"

#include <atomic>

namespace mirror::http {

/// Lets a limited number of coroutines, on any I/O threads, go ahead at once, in the order of their coming.
class Semaphore : util::Immovable {
public:
    explicit Semaphore(std::uint64_t limit) : m_limit(limit) {}

    /// A place in the queue, and then a turn, for as long as it lives.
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
