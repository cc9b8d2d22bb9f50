#include "mirror/util/interruption.hpp"

#include "mirror/util/text.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <mutex>
#include <span>

namespace mirror::util {
namespace {

// Helpers for the signal handler. They must not lock or allocate.

/// Calls `visit` with the folder's descriptor and each name in it.
template <typename Visit>
void for_each_name(int parent, const char* path, Visit visit) {
    const int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        return;
    }
    alignas(dirent64) std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
            if (const std::string_view name = entry->d_name; name != "." && name != "..") {
                visit(folder, entry->d_name);
            }
            offset += entry->d_reclen;
        }
    }
    close(folder);
}

/// Removes a file, or a folder with its contents, as far as it can. Links are not followed.
void remove_at(int parent, const char* name) {
    constexpr int k_attempts = 3; // Another thread may still be adding files.
    if (unlinkat(parent, name, 0) == 0) {
        return;
    }
    for (int attempt = 0; attempt < k_attempts; ++attempt) {
        for_each_name(parent, name, remove_at);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY) {
            return;
        }
    }
}

pid_t as_process_id(std::string_view text) {
    return static_cast<pid_t>(parse_number(text).value_or(0));
}

/// 0 if the process has exited.
pid_t parent_of(int proc, const char* name) {
    std::array<char, 256> buffer{};
    const int folder = openat(proc, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int file = openat(folder, "stat", O_RDONLY | O_CLOEXEC);
    const auto size = read(file, buffer.data(), buffer.size());
    close(file);
    close(folder);
    // It reads "ID (PROGRAM) STATE PARENT ...", and the program's name may hold anything.
    const std::string_view line(buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
    const auto fields = cut(line.substr(line.rfind(')') + 1), " ").after;
    return as_process_id(cut(cut(fields, " ").after, " ").before);
}

/// False if /proc is missing, or is that of another PID namespace, whose ids mean other processes here.
bool has_own_proc() {
    std::array<char, 32> buffer{};
    const auto size = readlink("/proc/self", buffer.data(), buffer.size());
    return size > 0 && as_process_id({buffer.data(), static_cast<std::size_t>(size)}) == getpid();
}

/// Each process is stopped as it is added, so that it cannot start a child that would be missed.
class ProcessSet {
public:
    void add(pid_t id) {
        if (m_count < m_members.size() && !includes(id)) {
            kill(id, SIGSTOP);
            m_members[m_count++] = id;
        }
    }

    void add_descendants() {
        for (std::size_t known = 0; known < m_count;) {
            known = m_count;
            for_each_name(AT_FDCWD, "/proc", [this](int proc, const char* name) {
                if (const auto id = as_process_id(name); id > 0 && includes(parent_of(proc, name))) {
                    add(id);
                }
            });
        }
    }

    void send(int number) const {
        for (const auto id : std::span(m_members.data(), m_count)) {
            kill(id, number);
        }
    }

    /// Waits up to a second, and forgets the processes that exit.
    void await_end() {
        constexpr int k_most_milliseconds = 1000;
        const auto has_ended = [](pid_t id) {
            return waitpid(id, nullptr, WNOHANG) == id || kill(id, 0) != 0;
        };
        for (int waited = 0; m_count > 0 && waited < k_most_milliseconds; ++waited) {
            poll(nullptr, 0, 1);
            auto* const first = m_members.data();
            m_count = static_cast<std::size_t>(std::remove_if(first, first + m_count, has_ended) - first);
        }
    }

private:
    bool includes(pid_t id) const { return std::count(m_members.data(), m_members.data() + m_count, id) > 0; }

    std::array<pid_t, 4096> m_members{};
    std::size_t m_count = 0;
};

/// Sends SIGTERM, then SIGKILL after a second, and waits. Without /proc, it finds no descendants.
void terminate_with_descendants(const std::list<pid_t>& children) {
    prctl(PR_SET_CHILD_SUBREAPER, 1); // So that grandchildren can be waited for, whatever init does.
    ProcessSet processes;
    for (const auto id : children) {
        processes.add(id);
    }
    if (has_own_proc()) {
        processes.add_descendants();
    }
    processes.send(SIGTERM); // Git removes its lock files on this signal.
    processes.send(SIGCONT);
    processes.await_end();
    processes.send(SIGKILL);
    processes.await_end();
}

// The handler itself, and the lists of what it cleans up.

constexpr std::array k_interruptions = {SIGINT, SIGTERM, SIGHUP};

/// The lists change only while an Uninterrupted lives, so the handler can read them without the mutex.
struct CleanupList {
    pthread_t main_thread{};
    std::atomic<bool> is_ending = false;
    std::atomic<int> uninterrupted_threads = 0;
    std::mutex mutex;
    std::list<Path> temporaries;
    std::list<pid_t> children;
    std::list<const std::string*> messages;
};

/// Never destroyed, as a signal may come while the program exits.
CleanupList& cleanup_list() {
    static auto* const k_list = new CleanupList;
    return *k_list;
}

thread_local int uninterrupted_depth = 0;

sigset_t signal_set(std::span<const int> numbers) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : numbers) {
        sigaddset(&signals, number);
    }
    return signals;
}

template <typename Item>
void add_to(std::list<Item>& list, const Item& item) {
    const Uninterrupted guard;
    const std::scoped_lock lock(cleanup_list().mutex);
    list.push_front(item);
}

template <typename Item>
void remove_from(std::list<Item>& list, const Item& item) {
    const Uninterrupted guard;
    const std::scoped_lock lock(cleanup_list().mutex);
    if (const auto found = std::ranges::find(list, item); found != list.end()) {
        list.erase(found);
    }
}

/// Gives up after a second, since a thread may be waiting for a malloc lock that the interrupted code holds.
void await_uninterrupted_threads() {
    constexpr int k_most_milliseconds = 1000;
    for (int waited = 0; cleanup_list().uninterrupted_threads > 0 && waited < k_most_milliseconds; ++waited) {
        poll(nullptr, 0, 1);
    }
}

void print_if_there_is_room(const std::string& text) {
    if (pollfd errors{STDERR_FILENO, POLLOUT, 0}; poll(&errors, 1, 0) == 1) {
        [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
    }
}

[[noreturn]] void exit_by_signal(int number) {
    std::signal(number, SIG_DFL);
    const auto only = signal_set(std::array{number});
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    std::raise(number);
    _exit(128 + number); // A container's first process cannot be killed that way.
}

void on_interruption(int number) {
    auto& all = cleanup_list();
    // Run on the main thread, which could otherwise commit a folder that is half removed.
    if (pthread_equal(pthread_self(), all.main_thread) == 0) {
        pthread_kill(all.main_thread, number);
        return;
    }
    all.is_ending = true;
    await_uninterrupted_threads();
    for (const auto* text : all.messages) {
        print_if_there_is_room(*text);
    }
    terminate_with_descendants(all.children);
    for (const auto& path : all.temporaries) {
        remove_at(AT_FDCWD, path.c_str());
    }
    exit_by_signal(number);
}

} // namespace

void clean_up_when_interrupted() {
    cleanup_list().main_thread = pthread_self();
    struct sigaction action {};
    action.sa_handler = on_interruption;
    action.sa_mask = signal_set(k_interruptions);
    action.sa_flags = SA_RESTART;
    for (const int number : k_interruptions) {
        if (struct sigaction inherited{};
            sigaction(number, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
            sigaction(number, &action, nullptr);
        }
    }
}

Uninterrupted::Uninterrupted() {
    const auto signals = signal_set(k_interruptions);
    pthread_sigmask(SIG_BLOCK, &signals, &m_previous);
    if (uninterrupted_depth++ > 0) {
        return;
    }
    auto& all = cleanup_list();
    ++all.uninterrupted_threads;
    if (all.is_ending) {
        --all.uninterrupted_threads;
        for (;;) {
            ::pause();
        }
    }
}

Uninterrupted::~Uninterrupted() {
    if (--uninterrupted_depth == 0) {
        --cleanup_list().uninterrupted_threads;
    }
    pthread_sigmask(SIG_SETMASK, &m_previous, nullptr);
}

void halt_if_interrupted() {
    const Uninterrupted guard;
}

void note_temporary(const Path& path) {
    add_to(cleanup_list().temporaries, path);
}

void forget_temporary(const Path& path) {
    remove_from(cleanup_list().temporaries, path);
}

void note_child(pid_t id) {
    add_to(cleanup_list().children, id);
}

void forget_child(pid_t id) {
    remove_from(cleanup_list().children, id);
}

InterruptMessage::InterruptMessage(std::string text) : m_text(std::move(text)) {
    add_to<const std::string*>(cleanup_list().messages, &m_text);
}

InterruptMessage::~InterruptMessage() {
    remove_from<const std::string*>(cleanup_list().messages, &m_text);
}

SignalQueue::SignalQueue(std::initializer_list<int> numbers) : m_awaited(signal_set(numbers)) {
    pthread_sigmask(SIG_BLOCK, &m_awaited, &m_previous);
}

SignalQueue::~SignalQueue() {
    // Discard signals that came during shutdown. Once unblocked, they would replace the exit status.
    const timespec now{};
    while (sigtimedwait(&m_awaited, nullptr, &now) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &m_previous, nullptr);
}

SignalQueue::Signal SignalQueue::wait() const {
    siginfo_t info{};
    while (sigwaitinfo(&m_awaited, &info) < 0) {
    }
    return {info.si_signo,
            info.si_code == SI_KERNEL && (info.si_signo == SIGINT || info.si_signo == SIGQUIT)};
}

std::optional<int> SignalQueue::wait_for(std::chrono::milliseconds longest) const {
    const timespec timeout = {longest.count() / 1000, longest.count() % 1000 * 1'000'000};
    const int number = sigtimedwait(&m_awaited, nullptr, &timeout);
    return number > 0 ? std::optional(number) : std::nullopt;
}

} // namespace mirror::util
