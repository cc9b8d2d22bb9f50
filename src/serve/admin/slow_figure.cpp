#include "mirror/serve/admin/slow_figure.hpp"

#include <utility>

namespace mirror::admin {

std::optional<std::uint64_t> SlowFigure::read(const Inputs& inputs) {
    std::unique_lock lock(m_mutex);
    collect();
    const auto now = Clock::now();
    if (!m_running.valid() && (!m_started || now - *m_started >= m_times.lifetime || inputs != m_inputs)) {
        m_running = std::async(std::launch::async, m_measure).share();
        m_started = now;
        m_inputs = inputs;
    }
    if (const auto running = m_running; running.valid()) {
        const auto deadline = m_started.value() + m_times.timeout;
        lock.unlock();
        running.wait_until(deadline);
        lock.lock();
        collect();
    }
    return m_latest;
}

void SlowFigure::collect() {
    if (m_running.valid() && m_running.wait_for(Clock::duration::zero()) == std::future_status::ready) {
        // Forgotten first, so that the next reader tries again if this one failed.
        const auto started = std::exchange(m_started, std::nullopt);
        m_latest = std::exchange(m_running, {}).get();
        m_started = started;
    }
}

} // namespace mirror::admin
