#pragma once

#include "mirror/util/handle.hpp"
#include "mirror/util/jobs.hpp"

namespace mirror::s3 {

/// How long a request is waited for and repeated.
enum class Pace {
    /// As a download.
    patient_read,
    patient_write,
    /// For nine seconds without progress, which is less than clients wait.
    brief_read,
    /// It waits for a slow server, but soon gives up on a dead one.
    brief_write,
    /// One short attempt, to tidy up after a failure.
    parting,
};

/// The attempts at one request.
class Attempts : util::Immovable {
public:
    Attempts(Pace pace, std::stop_token stop);

    /// Repeats `attempt` while it fails with transient Errors, and the pace allows.
    void run(const std::function<void()>& attempt);
    /// Runs the caller's code within an attempt. `run` throws what this throws, unchanged and at once.
    template <typename Action>
    static auto shielded(const Action& action) {
        try {
            return action();
        } catch (const util::Error&) {
            throw Shielded{std::current_exception()};
        }
    }
    /// New bytes have arrived, so the count of failures and the clock start again.
    void note_progress();

    std::chrono::seconds first_byte_timeout() const;
    std::chrono::seconds stall_timeout() const;
    /// When the answer must have begun, however many addresses the server has.
    std::optional<std::chrono::steady_clock::time_point> deadline() const;
    bool is_patient() const { return m_pace == Pace::patient_read || m_pace == Pace::patient_write; }
    const std::stop_token& stop_token() const { return m_retrier.stop_token(); }

private:
    struct Shielded {
        std::exception_ptr error;
    };

    bool is_over(const util::Error& error) const;

    Pace m_pace;
    util::Retrier m_retrier;
    std::chrono::steady_clock::time_point m_since = std::chrono::steady_clock::now();
    bool m_has_worked = false;
};

} // namespace mirror::s3
