#include "mirror/util/retry.hpp"

#include "mirror/util/jobs.hpp"

#include <algorithm>
#include <utility>

namespace mirror::util {

using namespace std::chrono_literals;

std::optional<std::chrono::milliseconds> retry_delay(int failures, bool has_worked) {
    if (const int most_failures = has_worked ? 8 : 6; failures >= most_failures) {
        return std::nullopt;
    }
    return 100ms * (1 << failures);
}

Retrier::Retrier(std::stop_token stop, OnRetry on_retry)
    : m_stop(std::move(stop)), m_on_retry(std::move(on_retry)) {}

void Retrier::run(const std::function<void()>& attempt) {
    constexpr std::chrono::milliseconds k_longest_wait = 60s;
    for (m_failures = 0;;) {
        try {
            attempt();
            return;
        } catch (const Error& error) {
            auto delay = retry_delay(++m_failures, m_has_worked);
            if (error.kind() != Error::Kind::transient || !delay) {
                throw;
            }
            if (const auto* busy = dynamic_cast<const Busy*>(&error)) {
                delay = std::clamp<std::chrono::milliseconds>(busy->wait, *delay, k_longest_wait);
            }
            m_on_retry(error);
            pause(*delay, m_stop);
        }
    }
}

} // namespace mirror::util
