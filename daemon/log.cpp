#include "log.hpp"

#include "batching_sink.hpp"
#include "mirror/proxy/session.hpp"
#include "mirror/util/utf8.hpp"

#include <spdlog/logger.h>

namespace mirror::daemon {

struct Log::State {
    spdlog::logger logger{"mirror", std::make_shared<BatchingSink>()};
};

Log::Log(Style style) : m_state(std::make_unique<State>()) {
    const bool is_service = style == Style::service;
    m_state->logger.set_pattern(is_service ? "%Y-%m-%dT%H:%M:%S.%eZ %v" : "mirror: %v",
                                spdlog::pattern_time_type::utc);
    m_state->logger.set_level(is_service ? spdlog::level::info : spdlog::level::warn);
}

Log::~Log() = default;

void Log::served(const proxy::Served& served) {
    const auto tenths = (served.duration + std::chrono::microseconds(50)) / std::chrono::microseconds(100);
    m_state->logger.info("{} {} {} {} {} {} {}.{}ms{}{}", served.client, util::printable(served.method),
                         served.url, served.status, to_string(served.outcome), served.bytes, tenths / 10,
                         tenths % 10, served.complete ? "" : " cut",
                         served.problem.empty() ? "" : " (" + util::printable(served.problem) + ')');
}

void Log::note(const std::string& message) {
    m_state->logger.info("{}", util::printable_message(message));
}

void Log::problem(const std::string& message) {
    m_state->logger.warn("warning: {}", util::printable_message(message));
}

} // namespace mirror::daemon
