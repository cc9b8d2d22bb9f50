#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <sys/types.h>

#include <csignal>

// What happens on SIGINT, SIGTERM and SIGHUP, wherever the program is. No destructor runs: to the store it is
// a crash, which the store survives. What is noted here is cleared away first.
namespace mirror::util {

/// From now on those signals print the parting texts, end the children, remove the temporaries, and then
/// kill the process. One that is ignored, as under nohup, stays so; a SignalQueue takes them while it lives.
/// Call it on the main thread, which must be the only one that commits what temporaries hold.
void clean_up_when_interrupted();

/// An interruption waits until this is gone, so keep it brief. If one is under way already, making this
/// stops the thread for good.
class Uninterrupted : Immovable {
public:
    Uninterrupted();
    ~Uninterrupted();

private:
    sigset_t m_previous{};
};

/// Stops the thread for good if an interruption is under way.
void halt_if_interrupted();

/// A file, or a folder with all that it holds. It need not exist yet.
void note_temporary(const Path& path);
void forget_temporary(const Path& path);

/// A program that was started, and with it those that it starts.
void note_child(pid_t id);
void forget_child(pid_t id);

/// What an interruption prints on standard error while this lives; the newest comes first.
class InterruptMessage : Immovable {
public:
    explicit InterruptMessage(std::string text);
    ~InterruptMessage();

private:
    std::string m_text;
};

} // namespace mirror::util
