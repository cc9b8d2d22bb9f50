#pragma once

#include "mirror/util/error.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

namespace mirror::util {

/// The Error is of the `local` kind, so it is never retried.
void throw_if_stopped(const std::stop_token& stop);
/// Wakes early if `stop` is requested.
void sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop);
/// The same, but throws then.
void pause(std::chrono::milliseconds duration, const std::stop_token& stop);

/// Runs jobs on threads, a limited number at a time. The first failure stops all of them, and every call
/// here then throws that one failure.
class Jobs {
public:
    /// A light job mostly waits, so `light_per_turn` of them count as one.
    enum class Weight { full, light };

    explicit Jobs(std::size_t limit, std::size_t light_per_turn = 1)
        : m_limit(limit), m_light_per_turn(light_per_turn) {}

    /// Runs `job(0)` to `job(count - 1)` and waits for them. Concurrent calls share the limit.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& job,
                  Weight weight = Weight::full);
    /// Runs `lanes` at once, outside the limit, so that each may call `for_each`.
    void side_by_side(const std::vector<std::function<void()>>& lanes);

    std::stop_token stop_token() const { return m_stop.get_token(); }

private:
    void guarded(const std::function<void()>& work);
    void wait_for_turn(std::size_t share);
    void end_turn(std::size_t share);

    std::size_t m_limit;
    std::size_t m_light_per_turn;
    std::stop_source m_stop;
    std::mutex m_mutex;
    std::condition_variable m_turn_ended;
    // Turns are numbered, in light jobs, so that a lane with many jobs cannot keep another waiting.
    std::size_t m_turns_asked = 0;
    std::size_t m_turns_ended = 0;
    std::exception_ptr m_failure;
};

/// Runs `make(0)` to `make(count - 1)` on all cores, and passes each result to `take`, in order and on this
/// thread. Only a few results wait at a time.
template <typename Make, typename Take>
void map_in_order(std::uint64_t count, const Make& make, const Take& take) {
    const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 8U) + 1;
    std::deque<std::future<decltype(make(count))>> running;
    for (std::uint64_t started = 0, taken = 0; taken < count; ++taken) {
        for (; started < count && running.size() < at_once; ++started) {
            running.push_back(std::async(count > 1 ? std::launch::async : std::launch::deferred,
                                         [&make, started] { return make(started); }));
        }
        take(taken, running.front().get());
        running.pop_front();
    }
}

/// The delay after that many failures in a row, or nothing when it is time to give up. A transfer that has
/// made progress gets more attempts.
std::optional<std::chrono::milliseconds> retry_delay(int failures, bool has_worked);

constexpr const char* k_rate_limit_remedy =
    "That is a rate limit. Try again later; finished downloads are kept. A login may raise the limit.";

/// A transient failure for which the server named a time to wait.
struct Busy : Error {
    Busy(const std::string& message, std::chrono::seconds asked)
        : Error(message, k_rate_limit_remedy, Kind::transient), wait(asked) {}
    std::chrono::seconds wait;
};

/// Repeats an attempt while it fails with transient Errors.
class Retrier {
public:
    using OnRetry = std::function<void(const Error&)>;

    Retrier(std::stop_token stop, OnRetry on_retry)
        : m_stop(std::move(stop)), m_on_retry(std::move(on_retry)) {}

    void run(const std::function<void()>& attempt);
    /// Resets the count of failures, so that a flaky link is retried for as long as data gets through.
    void note_progress() {
        m_failures = 0;
        m_has_worked = true;
    }
    /// From now on, a failure that names a time to wait is thrown at once.
    void refuse_to_wait() { m_may_wait = false; }
    int failures() const { return m_failures; }
    const std::stop_token& stop_token() const { return m_stop; }

private:
    std::stop_token m_stop;
    OnRetry m_on_retry;
    int m_failures = 0;
    bool m_has_worked = false;
    bool m_may_wait = true;
};

} // namespace mirror::util
