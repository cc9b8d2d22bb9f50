#include "log.hpp"

#include "batching_sink.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <spdlog/logger.h>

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

} // namespace

struct Log::State {
    Style style;
    std::function<void()> on_problem;
    spdlog::logger logger{
        "mirror", std::make_shared<BatchingSink>([style = style](std::size_t lines) {
            return warning_text(
                style, fmt::format("{} lines of the log were dropped, since nothing was reading it", lines));
        })};
};

Log::Log(Style style, std::function<void()> on_problem) : m_state(new State{style, std::move(on_problem)}) {
    m_state->logger.set_pattern(pattern_for(style), spdlog::pattern_time_type::utc);
    m_state->logger.set_level(style == Style::guest ? spdlog::level::warn : spdlog::level::info);
}

Log::~Log() = default;

void Log::served(const serve::AccessRecord& served) {
    if (served.kind == serve::AccessRecord::Kind::poll) {
        return;
    }
    const auto tenths = (served.duration + std::chrono::microseconds(50)) / std::chrono::microseconds(100);
    if (m_state->style == Style::json) {
        m_state->logger.info(
            R"("event":"request","client":{},"method":{},"url":{},"status":{},"outcome":"{}",)"
            R"("bytes":{},"milliseconds":{}.{},"complete":{}{})",
            json_string(served.client), json_string(served.method), json_string(served.url), served.status,
            to_string(served.outcome), served.bytes, tenths / 10, tenths % 10, served.complete,
            served.problem.empty() ? "" : R"(,"problem":)" + json_string(served.problem));
        return;
    }
    m_state->logger.info("{} {} {} {} {} {} {}.{}ms{}{}", served.client, util::printable(served.method),
                         served.url, served.status, to_string(served.outcome), served.bytes, tenths / 10,
                         tenths % 10, served.complete ? "" : " cut",
                         served.problem.empty() ? "" : " (" + util::printable(served.problem) + ')');
}

void Log::note(const std::string& message) {
    m_state->logger.info("{}", m_state->style == Style::json ? json_message(message)
                                                             : util::printable_message(message));
}

void Log::problem(const std::string& message) {
    m_state->on_problem();
    m_state->logger.warn("{}", warning_text(m_state->style, message));
}

} // namespace mirror::daemon
