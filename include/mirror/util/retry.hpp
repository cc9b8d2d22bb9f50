#pragma once

#include "mirror/util/error.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>

namespace mirror::util {

/// The delay after that many failures in a row, or nothing when it is time to give up. A transfer that has
/// made progress gets more attempts.
std::optional<std::chrono::milliseconds> retry_delay(int failures, bool has_worked);

/// A transient failure for which the server named a time to wait.
struct Busy : Error {
    Busy(const std::string& message, std::chrono::seconds asked)
        : Error(message, {}, Kind::transient), wait(asked) {}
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
    int failures() const { return m_failures; }
    const std::stop_token& stop_token() const { return m_stop; }

private:
    std::stop_token m_stop;
    OnRetry m_on_retry;
    int m_failures = 0;
    bool m_has_worked = false;
};

} // namespace mirror::util
