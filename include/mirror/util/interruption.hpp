#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

// Handling of SIGINT, SIGTERM and SIGHUP. No destructor runs, so the store sees a crash, which it survives.
// Only what is registered here is cleaned up first.

namespace mirror::util {

/// Installs the handler. It prints each InterruptMessage, terminates the children, removes the temporaries,
/// and kills the process. An ignored signal, as under nohup, stays ignored, and a SignalQueue takes priority.
/// Call this on the main thread, which must be the only thread that commits temporaries.
void clean_up_when_interrupted();

/// Delays the handler while this object lives, so keep it brief. If the handler is already running, the
/// constructor never returns.
class Uninterrupted : Immovable {
public:
    Uninterrupted();
    ~Uninterrupted();

private:
    sigset_t m_previous{};
};

/// Never returns if the handler is already running.
void halt_if_interrupted();

/// Registers a file or folder for the handler to remove. It need not exist yet.
void note_temporary(const Path& path);
void forget_temporary(const Path& path);

/// Registers a child process for the handler to terminate, along with its descendants.
void note_child(pid_t id);
void forget_child(pid_t id);

/// Text that the handler prints on standard error while this object lives, newest first.
class InterruptMessage : Immovable {
public:
    explicit InterruptMessage(std::string text);
    ~InterruptMessage();

private:
    std::string m_text;
};

/// Blocks signals so that one thread can wait for them. Construct it before any other thread starts.
class SignalQueue : Immovable {
public:
    struct Signal {
        int number;
        /// Typed at a terminal, which sends it to every process of the foreground job.
        bool from_terminal;
    };

    SignalQueue(std::initializer_list<int> numbers);
    ~SignalQueue();

    Signal wait() const;
    /// Nothing if none comes in that time.
    std::optional<int> wait_for(std::chrono::milliseconds longest) const;

private:
    sigset_t m_awaited{};
    sigset_t m_previous{};
};

} // namespace mirror::util
