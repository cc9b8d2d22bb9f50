#pragma once

#include "mirror/util/error.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>

namespace mirror::util {

/// How long to wait after that many failures in a row; nothing once it is time to give up. A link that has
/// worked gets longer to come back.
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

    Retrier(std::stop_token stop, OnRetry on_retry);

    void run(const std::function<void()>& attempt);
    /// Starts the count of failures again. A link that keeps breaking is worth it while bytes get through.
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
