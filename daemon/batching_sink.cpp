#include "batching_sink.hpp"

#include <cstdio>
#include <utility>

namespace mirror::daemon {

void BatchingSink::sink_it_(const spdlog::details::log_msg& message) {
    constexpr std::size_t k_largest_backlog = 4UL << 20U;
    if (m_lines.size() < k_largest_backlog) {
        formatter_->format(message, m_lines);
    } else {
        ++m_dropped;
    }
    if (std::exchange(m_is_writer_idle, false)) {
        m_added.notify_one();
    }
}

void BatchingSink::keep_writing(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds k_gap{10};
    std::string batch;
    std::unique_lock lock(mutex_);
    const auto has_lines = [this] {
        m_is_writer_idle = m_lines.size() == 0;
        return !m_is_writer_idle;
    };
    while (m_added.wait(lock, stop, has_lines)) {
        if (const auto dropped = std::exchange(m_dropped, 0)) {
            const auto warning = m_describe_loss(dropped);
            formatter_->format({{}, spdlog::level::warn, warning}, m_lines);
        }
        batch.assign(m_lines.data(), m_lines.size());
        m_lines.clear();
        lock.unlock();
        std::fwrite(batch.data(), 1, batch.size(), stderr);
        lock.lock();
        m_added.wait_for(lock, stop, k_gap, [] { return false; });
    }
}

} // namespace mirror::daemon
