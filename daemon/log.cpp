#include "log.hpp"

#include "mirror/proxy/session.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace mirror::daemon {

struct Log::State {
    std::shared_ptr<spdlog::details::thread_pool> writer;
    std::shared_ptr<spdlog::logger> logger;
};

Log::Log(Style style) : m_state(std::make_unique<State>()) {
    constexpr std::size_t k_queued_lines = 8192;
    m_state->writer = std::make_shared<spdlog::details::thread_pool>(k_queued_lines, 1);
    // If nobody reads standard error, old lines are dropped rather than requests held up.
    m_state->logger = std::make_shared<spdlog::async_logger>(
        "mirror", std::make_shared<spdlog::sinks::stderr_sink_mt>(), m_state->writer,
        spdlog::async_overflow_policy::overrun_oldest);
    const bool is_service = style == Style::service;
    m_state->logger->set_pattern(is_service ? "%Y-%m-%dT%H:%M:%S.%eZ %v" : "mirror: %v",
                                 spdlog::pattern_time_type::utc);
    m_state->logger->set_level(is_service ? spdlog::level::info : spdlog::level::warn);
}

Log::~Log() = default;

void Log::served(const proxy::Served& served) {
    m_state->logger->info("{} {} {} {} {} {} {:.1f}ms{}{}", served.client, util::printable(served.method),
                          served.url, served.status, to_string(served.outcome), served.bytes,
                          std::chrono::duration<double, std::milli>(served.duration).count(),
                          served.complete ? "" : " cut",
                          served.problem.empty() ? "" : " (" + util::printable(served.problem) + ')');
}

void Log::note(const std::string& message) {
    m_state->logger->info("{}", message);
}

void Log::problem(const std::string& message) {
    m_state->logger->warn("warning: {}", message);
}

} // namespace mirror::daemon
