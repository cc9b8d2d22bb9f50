#pragma once

#include "mirror/client/isolate/sandbox.hpp"

#include <cerrno>
#include <stdexcept>

// A Sandbox starts this executable again as two helper processes. The launcher creates the namespaces,
// which a process with threads cannot do, and then executes the program. The reaper kills what is left in
// them.

namespace mirror::isolate {

constexpr const char* k_own_program = "/proc/self/exe";
constexpr const char* k_launcher_flag = "--internal-enter";
constexpr const char* k_reaper_flag = "--internal-sweep";

/// The launcher's command line. `channel` is the descriptor of its end of a Channel.
util::Strings launcher_command(int channel, std::uint16_t proxy_port, const std::vector<BindMount>& mounts,
                               const util::Strings& program);

/// A step of isolation that the system refused. `code` is the errno value.
struct IsolationError : std::runtime_error {
    IsolationError(const std::string& action, int error_code)
        : std::runtime_error(action), code(error_code) {}

    int code;
};

inline void require(bool succeeded, std::string_view action) {
    if (const int code = errno; !succeeded) {
        throw IsolationError(std::string(action), code);
    }
}

/// The messages between a Sandbox and its launcher, in order.
enum class Step : char {
    closed,          ///< The other side has exited, or has executed the program.
    namespaces_made, ///< Carries the launcher's folder in /proc.
    ids_mapped,
    ready, ///< Carries the result of `open_sockets`.
    start,
    failed,      ///< Carries an errno value, and the action that failed.
    not_started, ///< Carries an errno value.
};

struct Message {
    Step step = Step::closed;
    int code = 0;
    std::string text{};
    std::vector<util::File> files{};
};

/// One end of a socket pair that carries messages and open files.
class Channel {
public:
    explicit Channel(util::File socket) : m_socket(std::move(socket)) {}

    /// Does not throw if the other side has exited: the next `receive` returns `closed`.
    void send(const Message& message) const;
    Message receive() const;

private:
    util::File m_socket;
};

} // namespace mirror::isolate
