#pragma once

#include <spdlog/sinks/base_sink.h>

#include <condition_variable>
#include <functional>
#include <thread>

namespace mirror::daemon {

/// Writes to standard error from a thread of its own, many lines at a time. If nobody reads them, lines are
/// dropped and counted rather than requests held up.
class BatchingSink : public spdlog::sinks::base_sink<std::mutex> {
public:
    /// `describe_loss` gives the warning that so many lines were dropped.
    explicit BatchingSink(std::function<std::string(std::size_t)> describe_loss)
        : m_describe_loss(std::move(describe_loss)) {}

protected:
    void sink_it_(const spdlog::details::log_msg& message) override;
    void flush_() override {}

private:
    void keep_writing(const std::stop_token& stop);

    std::function<std::string(std::size_t)> m_describe_loss;
    spdlog::memory_buf_t m_lines;
    std::size_t m_dropped = 0;
    bool m_is_writer_idle = false;
    std::condition_variable_any m_added;
    std::jthread m_writer{[this](const std::stop_token& stop) { keep_writing(stop); }};
};

} // namespace mirror::daemon
