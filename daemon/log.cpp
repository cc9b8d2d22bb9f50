#include "log.hpp"

#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/compile.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <condition_variable>
#include <cstdio>
#include <thread>
#include <utility>

namespace mirror::daemon {
namespace {

const char* pattern_for(Log::Style style) {
    switch (style) {
    case Log::Style::text:
        return "%Y-%m-%dT%H:%M:%S.%eZ %v";
    case Log::Style::json:
        return R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";
    default:
        return "mirror: %v";
    }
}

std::string json_string(std::string_view text) {
    return util::printable_json(util::compact_json(util::json::string(util::as_valid_utf8(text))));
}

std::string json_message(std::string_view message) {
    return R"("event":"message","message":)" + json_string(message);
}

std::string warning_text(Log::Style style, std::string_view message) {
    return style == Log::Style::json ? json_message(message) : "warning: " + util::printable_message(message);
}

/// Writes to standard error in batches, from its own thread. If nobody reads the log, lines are dropped and
/// counted, so that requests never wait for it.
class BatchingSink : public spdlog::sinks::base_sink<std::mutex> {
public:
    explicit BatchingSink(Log::Style style) : m_style(style) {}

protected:
    void sink_it_(const spdlog::details::log_msg& message) override {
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

    void flush_() override {}

private:
    void write_batches(const std::stop_token& stop) {
        constexpr std::chrono::milliseconds k_batch_interval{10};
        std::string batch;
        std::unique_lock lock(mutex_);
        const auto has_lines = [this] {
            m_is_writer_idle = m_lines.size() == 0;
            return !m_is_writer_idle;
        };
        while (m_added.wait(lock, stop, has_lines)) {
            if (const auto dropped = std::exchange(m_dropped, 0)) {
                const auto warning = warning_text(
                    m_style,
                    fmt::format("{} lines of the log were dropped, since nothing was reading it", dropped));
                formatter_->format({{}, spdlog::level::warn, warning}, m_lines);
            }
            batch.assign(m_lines.data(), m_lines.size());
            m_lines.clear();
            lock.unlock();
            std::fwrite(batch.data(), 1, batch.size(), stderr);
            lock.lock();
            m_added.wait_for(lock, stop, k_batch_interval, [] { return false; });
        }
    }

    Log::Style m_style;
    spdlog::memory_buf_t m_lines;
    std::size_t m_dropped = 0;
    bool m_is_writer_idle = false;
    std::condition_variable_any m_added;
    std::jthread m_writer{[this](const std::stop_token& stop) { write_batches(stop); }};
};

} // namespace

Log::Log(Style style, std::function<void()> on_problem)
    : m_style(style), m_on_problem(std::move(on_problem)),
      m_logger(std::make_shared<spdlog::logger>("mirror", std::make_shared<BatchingSink>(style))) {
    m_logger->set_pattern(pattern_for(style), spdlog::pattern_time_type::utc);
    m_logger->set_level(style == Style::quiet ? spdlog::level::warn : spdlog::level::info);
}

void Log::served(const serve::AccessRecord& served) {
    if (served.kind == serve::AccessRecord::Kind::poll || m_style == Style::quiet) {
        return;
    }
    const auto tenths = (served.duration + std::chrono::microseconds(50)) / std::chrono::microseconds(100);
    if (m_style == Style::json) {
        m_logger->info(R"("event":"request","client":{},"method":{},"url":{},"status":{},"outcome":"{}",)"
                       R"("bytes":{},"milliseconds":{}.{},"complete":{}{}{})",
                       json_string(served.client), json_string(served.method), json_string(served.url),
                       served.status, to_string(served.outcome), served.bytes, tenths / 10, tenths % 10,
                       served.complete, served.user.empty() ? "" : R"(,"user":)" + json_string(served.user),
                       served.problem.empty() ? "" : R"(,"problem":)" + json_string(served.problem));
        return;
    }
    fmt::memory_buffer line;
    fmt::format_to(std::back_inserter(line), FMT_COMPILE("{} {} {} {} {} {} {}.{}ms{}"), served.client,
                   util::printable(served.method), served.url, served.status, to_string(served.outcome),
                   served.bytes, tenths / 10, tenths % 10, served.complete ? "" : " cut");
    if (!served.user.empty()) {
        fmt::format_to(std::back_inserter(line), " user={}", util::printable(served.user));
    }
    if (!served.problem.empty()) {
        fmt::format_to(std::back_inserter(line), " ({})", util::printable(served.problem));
    }
    m_logger->log(spdlog::level::info, spdlog::string_view_t(line.data(), line.size()));
}

void Log::note(const std::string& message) {
    m_logger->info("{}", m_style == Style::json ? json_message(message) : util::printable_message(message));
}

void Log::problem(const std::string& message) {
    m_on_problem();
    m_logger->warn("{}", warning_text(m_style, message));
}

} // namespace mirror::daemon
