#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/handle.hpp"

#include <sys/types.h>

#include <chrono>
#include <stop_token>

namespace mirror::util {

/// A program and its arguments. No shell ever reads them.
struct Command {
    Strings arguments;
    Environment environment;
};

/// The program could not be started. `status` is what a shell would exit with: 127 or 126.
struct StartError : Error {
    StartError(const std::string& program, int code);
    int status;
};

/// A child process. The destructor terminates and reaps it if it is still running.
class Process : Immovable {
public:
    /// Starts the program with this process's own descriptors, as a shell would.
    explicit Process(const Command& command);
    /// Starts the program with these three descriptors and no others.
    Process(const Command& command, const File& input, const File& output, const File& errors);
    ~Process();

    /// The exit status, or 128 plus the number of the signal that ended it.
    int wait();
    /// As `wait`, or nothing while it runs.
    std::optional<int> try_wait();
    void signal(int number) const;

private:
    void reap(int flags);

    pid_t m_id;
    std::optional<int> m_status;
};

struct RunOptions {
    std::string_view input{};
    /// Where standard output goes, instead of `Outcome::output`.
    Sink on_output{};
    /// Sees standard error as it comes.
    Sink on_errors{};
    std::stop_token stop{};
    /// If not zero, a program that writes nothing for this long is ended with a transient Error.
    std::chrono::seconds longest_silence{};
};

struct Outcome {
    int status = 0;
    std::string output;
    /// The last 64 KiB of standard error.
    std::string errors;
};

/// Runs a program to its end. Throws if it cannot start or if `stop` is requested.
Outcome run(const Command& command, const RunOptions& options = {});

} // namespace mirror::util
