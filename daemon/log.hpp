#pragma once

#include "mirror/proxy/reply.hpp"

#include <memory>

namespace mirror::proxy {
struct Served;
}

namespace mirror::daemon {

/// The daemon's log, on standard error. A thread of its own does the writing, so callers never wait.
class Log {
public:
    enum class Style {
        service, ///< Every request, with the time.
        guest,   ///< Problems only, among another command's output.
    };

    explicit Log(Style style);
    ~Log();

    void served(const proxy::Served& served);
    void note(const std::string& message);
    void problem(const std::string& message);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::daemon
