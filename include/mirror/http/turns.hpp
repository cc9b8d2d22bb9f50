#pragma once

#include "mirror/http/event.hpp"

#include <atomic>

namespace mirror::http {

/// Lets a limited number of coroutines, on any I/O threads, go ahead at once, in the order of their coming.
class Turns : util::Immovable {
public:
    explicit Turns(std::uint64_t limit) : m_limit(limit) {}

    /// A place in the queue, and then a turn, for as long as it lives.
    class Ticket : util::Immovable {
    public:
        explicit Ticket(Turns& turns) : m_turns(turns), m_number(turns.m_issued++) {}
        ~Ticket() { m_turns.m_ended.notify(); }

        Task<> wait();

    private:
        Turns& m_turns;
        std::uint64_t m_number;
    };

private:
    const std::uint64_t m_limit;
    std::atomic<std::uint64_t> m_issued = 0;
    Event m_ended;
};

} // namespace mirror::http
