// Runs a command, lists the file-system calls that it makes under a folder, and spoils one of them.
//
// The kernel stops each call and asks this process (seccomp_unotify(2)). So one count covers all threads and
// children, whatever their environment, and the command is the shipped program, unchanged.

#include "calls.hpp"

#include <fnmatch.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <future>
#include <optional>
#include <thread>

namespace injector {
namespace {

constexpr const char* k_usage = R"(usage: fault_injector FOLDER TRACE FAULT N GLOB COMMAND...
Spoils the Nth call under FOLDER whose "VERB PATH" matches GLOB; with N = 0, none. FAULT is one of:
  kill         the command and all its children die instead of a call that changes something
  ENOSPC, EIO  a call that changes something fails; so does EDQUOT
  unreadable   a call that changes nothing fails with EIO
  stop         any call waits until this program gets SIGUSR1
TRACE gets a line for each call: the verb, path, new path, whether the path existed, the thread and the fault.
)";
constexpr int k_own_failure = 98;

std::atomic<pid_t> command_id;
std::atomic<bool> is_released;

void require(bool succeeded, const char* action) {
    if (!succeeded) {
        std::perror(action);
        _exit(k_own_failure);
    }
}

/// The thread that starts the command is filtered too, and a sanitizer makes calls on it.
bool is_own_thread(std::uint32_t thread) {
    return tgkill(getpid(), static_cast<pid_t>(thread), 0) == 0;
}

class Supervisor {
public:
    explicit Supervisor(char** words)
        : m_folder(std::string(words[0]) + '/'), m_trace(words[1]), m_fault(words[2]),
          m_countdown(std::stol(words[3])), m_glob(words[4]) {}

    /// Returns when no process is left to make a call.
    void serve(int listener) {
        constexpr int k_release_check_milliseconds = 10;
        m_listener = listener;
        for (pollfd waiting = {listener, POLLIN, 0}; (waiting.revents & POLLHUP) == 0;) {
            poll(&waiting, 1, m_held ? k_release_check_milliseconds : -1);
            if (seccomp_notif stopped{};
                (waiting.revents & POLLIN) != 0 && ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &stopped) == 0) {
                decide(stopped);
            }
            if (m_held && is_released) {
                proceed(*m_held);
                m_held.reset();
            }
        }
    }

private:
    void decide(const seccomp_notif& stopped) {
        if (m_has_killed && !is_own_thread(stopped.pid)) {
            return; // The caller is dying, and must do no more meanwhile.
        }
        const auto call = describe(stopped);
        if (!(call.path + '/').starts_with(m_folder)) {
            proceed(stopped.id);
            return;
        }
        const bool is_chosen = is_candidate(call) && --m_countdown == 0;
        m_trace << call.verb << '\t' << call.path << '\t' << call.target << '\t' << call.existed << '\t'
                << stopped.pid << '\t' << (is_chosen ? m_fault : "") << '\n';
        if (is_chosen) {
            m_trace.flush();
            spoil(stopped.id);
        } else if (call.verb == "sync") {
            answer({stopped.id, 0, 0, 0}); // Only a power cut could tell that it was skipped.
        } else {
            proceed(stopped.id);
        }
    }

    bool is_candidate(const Call& call) const {
        return (m_fault == "stop" || call.changes != (m_fault == "unreadable")) &&
               fnmatch(m_glob.c_str(), (call.verb + ' ' + call.path).c_str(), 0) == 0;
    }

    void spoil(std::uint64_t id) {
        if (m_fault == "kill") {
            m_has_killed = true;
            while (command_id == 0) { // Group 0 would be the injector's own.
                std::this_thread::yield();
            }
            require(kill(-command_id, SIGKILL) == 0, "kill");
        } else if (m_fault == "stop") {
            m_held = id;
        } else {
            const int other = m_fault == "EDQUOT" ? -EDQUOT : -EIO;
            answer({id, 0, m_fault == "ENOSPC" ? -ENOSPC : other, 0});
        }
    }

    void proceed(std::uint64_t id) const { answer({id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE}); }

    /// It fails only if the caller has died, or has been interrupted and will call again.
    void answer(seccomp_notif_resp response) const { ioctl(m_listener, SECCOMP_IOCTL_NOTIF_SEND, &response); }

    std::string m_folder;
    std::ofstream m_trace;
    std::string m_fault;
    long m_countdown;
    std::string m_glob;
    int m_listener = -1;
    bool m_has_killed = false;
    std::optional<std::uint64_t> m_held;
};

/// The filter binds the calling thread and what it starts. Returns the descriptor that their calls come to.
int install_filter() {
    auto filter = call_filter();
    sock_fprog program = {static_cast<unsigned short>(filter.size()), filter.data()};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl");
    const auto listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    require(listener >= 0, "seccomp");
    // From Linux 6.6 on, caller and supervisor can hand the processor straight to each other.
    constexpr unsigned long k_set_flags = SECCOMP_IOW(4, __u64);
    constexpr unsigned long k_sync_wake_up = 1;
    ioctl(static_cast<int>(listener), k_set_flags, k_sync_wake_up);
    return static_cast<int>(listener);
}

/// Waits for the command's orphans too, and returns its status as a shell would.
int run_command(char** words) {
    const pid_t id = vfork(); // NOLINT: unlike fork, it copies nothing and takes no lock.
    if (id == 0) {
        command_id = getpid();
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(words[0], words);
        _exit(k_own_failure);
    }
    require(id > 0, "vfork");
    command_id = id; // ThreadSanitizer turns vfork into fork, which loses the child's assignment.
    int result = k_own_failure;
    for (int status = 0;;) {
        const pid_t ended = wait(&status);
        if (ended == id) {
            result = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        } else if (ended < 0 && errno != EINTR) {
            return result;
        }
    }
}

} // namespace
} // namespace injector

int main(int argc, char** argv) {
    using namespace injector;
    constexpr int k_command_position = 6;
    if (argc <= k_command_position) {
        std::fputs(k_usage, stderr);
        return k_own_failure;
    }
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "prctl");
    std::signal(SIGUSR1, [](int) { is_released = true; });
    std::signal(SIGTERM, [](int) {
        command_id > 0 ? static_cast<void>(kill(command_id, SIGTERM)) : _exit(k_own_failure);
    });

    Supervisor supervisor(argv + 1);
    std::promise<int> listener;
    auto status = std::async(std::launch::async, [&] {
        listener.set_value(install_filter());
        return run_command(argv + k_command_position);
    });
    supervisor.serve(listener.get_future().get());
    return status.get();
}
