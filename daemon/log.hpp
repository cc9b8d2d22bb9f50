#pragma once

#include "mirror/serve/access_record.hpp"

#include <spdlog/fwd.h>

#include <functional>
#include <memory>
#include <string>

namespace mirror::daemon {

/// The daemon's log, on standard error. A thread of its own does the writing, so callers never wait.
class Log {
public:
    enum class Style {
        text,  ///< Every request, with the time.
        json,  ///< The same, as one object on each line.
        quiet, ///< Problems only, since the log is mixed with another command's output.
    };

    Log(Style style, std::function<void()> on_problem);

    void served(const serve::AccessRecord& served);
    void note(const std::string& message);
    void problem(const std::string& message);

private:
    Style m_style;
    std::function<void()> m_on_problem;
    std::shared_ptr<spdlog::logger> m_logger;
};

} // namespace mirror::daemon
