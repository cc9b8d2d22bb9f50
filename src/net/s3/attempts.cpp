#include "mirror/net/s3/attempts.hpp"

#include "mirror/net/upstream/client.hpp"

namespace mirror::s3 {

using namespace std::chrono_literals;

Attempts::Attempts(Pace pace, std::stop_token stop)
    : m_pace(pace), m_retrier(std::move(stop), [this](const util::Error& error) {
          if (is_over(error)) {
              throw Shielded{std::current_exception()};
          }
      }) {}

void Attempts::run(const std::function<void()>& attempt) {
    try {
        m_retrier.run(attempt);
    } catch (const Shielded& shielded) {
        std::rethrow_exception(shielded.error);
    }
}

void Attempts::note_progress() {
    m_retrier.note_progress();
    m_since = std::chrono::steady_clock::now();
    m_has_worked = true;
}

bool Attempts::is_over(const util::Error& error) const {
    const auto waited = std::chrono::steady_clock::now() - m_since;
    switch (m_pace) {
    case Pace::patient_read:
        // A look-up of a name may take seconds to fail, and would fail again.
        return !m_has_worked && waited > 7s && dynamic_cast<const upstream::Failure*>(&error) != nullptr &&
               error.cause() != util::Error::Cause::timeout;
    case Pace::patient_write:
        return false;
    case Pace::brief_read:
        return waited > (m_retrier.failures() == 1 ? 4000ms : 2500ms);
    case Pace::brief_write:
        return m_retrier.failures() > 1 && waited > 2500ms;
    case Pace::parting:
        break;
    }
    return true;
}

std::chrono::seconds Attempts::first_byte_timeout() const {
    // The first attempt leaves time for a second, in case its connection had died in the pool.
    return m_pace == Pace::brief_read && m_retrier.failures() > 0 ? 7s : stall_timeout();
}

std::chrono::seconds Attempts::stall_timeout() const {
    if (is_patient()) {
        return 60s;
    }
    return m_pace == Pace::brief_write ? 30s : 2s;
}

std::optional<std::chrono::steady_clock::time_point> Attempts::deadline() const {
    if (m_pace == Pace::brief_read) {
        return m_since + 9s;
    }
    return m_pace == Pace::parting ? std::optional(m_since + 1s) : std::nullopt;
}

} // namespace mirror::s3
