#pragma once

#include "mirror/serve/access_record.hpp"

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
        guest, ///< Problems only, among another command's output.
    };

    Log(Style style, std::function<void()> on_problem);
    ~Log();

    void served(const serve::AccessRecord& served);
    void note(const std::string& message);
    void problem(const std::string& message);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::daemon
