#pragma once

#include <chrono>
#include <functional>
#include <mutex>

// An event loop may try a job itself, since handing it to a worker costs more than most look-ups do. The job
// must have no effect before it ends, and must call `may_be_slow` before a wait or any work of unbounded
// size.

namespace mirror::util {

/// Runs `job`. Returns false, having unwound it, as soon as it calls `may_be_slow`.
bool try_quickly(const std::function<void()>& job);
bool is_trying_quickly();
/// It does nothing outside `try_quickly`.
void may_be_slow();

/// A little longer than a thread that has lost its core usually waits for it.
constexpr std::chrono::milliseconds k_longest_quick_wait{5};

/// Calls `may_be_slow` if the mutex stays taken for that long.
template <typename TimedMutex>
std::unique_lock<TimedMutex> lock_or_be_slow(TimedMutex& mutex) {
    std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + k_longest_quick_wait)) {
        may_be_slow();
        lock.lock();
    }
    return lock;
}

} // namespace mirror::util
