#pragma once

#include "mirror/util/handle.hpp"

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace mirror::util {

/// Blocks signals so that one thread can wait for them. Construct it before any other thread starts.
class SignalQueue : Immovable {
public:
    struct Signal {
        int number;
        /// Typed at a terminal, which sends it to every process of the foreground job.
        bool from_terminal;
    };

    SignalQueue(std::initializer_list<int> numbers);
    ~SignalQueue();

    Signal wait() const;
    /// Nothing if none comes in that time.
    std::optional<int> wait_for(std::chrono::milliseconds longest) const;

private:
    sigset_t m_awaited{};
    sigset_t m_previous{};
};

} // namespace mirror::util
