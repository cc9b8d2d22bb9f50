#pragma once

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

/// Calls `may_be_slow` if the mutex is taken.
template <typename Mutex>
std::unique_lock<Mutex> lock_or_be_slow(Mutex& mutex) {
    std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock) {
        may_be_slow();
        lock.lock();
    }
    return lock;
}

} // namespace mirror::util
