#include "mirror/util/interruption.hpp"

#include "signal_safe.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>

namespace mirror::util {
namespace {

constexpr std::array k_interruptions = {SIGINT, SIGTERM, SIGHUP};

/// The lists change only while an Uninterrupted lives, so the handler can read them without the mutex.
struct CleanupList {
    pthread_t main_thread{};
    std::atomic<bool> is_ending = false;
    std::atomic<int> uninterrupted_threads = 0;
    std::mutex mutex;
    std::list<Path> temporaries;
    std::list<pid_t> children;
    std::list<const std::string*> parting_texts;
};

/// Never destroyed, as a signal may come while the program exits.
CleanupList& cleanup_list() {
    static auto* const k_affairs = new CleanupList;
    return *k_affairs;
}

thread_local int uninterrupted_depth = 0;

sigset_t interruptions() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : k_interruptions) {
        sigaddset(&signals, number);
    }
    return signals;
}

template <typename Item>
void add_affair(std::list<Item>& list, const Item& item) {
    const Uninterrupted whole;
    const std::scoped_lock lock(cleanup_list().mutex);
    list.push_front(item);
}

template <typename Item>
void drop_affair(std::list<Item>& list, const Item& item) {
    const Uninterrupted whole;
    const std::scoped_lock lock(cleanup_list().mutex);
    if (const auto found = std::find(list.begin(), list.end(), item); found != list.end()) {
        list.erase(found);
    }
}

/// Not for ever, since a thread may be waiting for a lock of malloc's that the interrupted code holds.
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

[[noreturn]] void die_of(int number) {
    std::signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    std::raise(number);
    _exit(128 + number); // A container's first process cannot be killed that way.
}

void on_interruption(int number) {
    auto& all = cleanup_list();
    // The main thread must stand still, or it could commit a folder that is half removed.
    if (pthread_equal(pthread_self(), all.main_thread) == 0) {
        pthread_kill(all.main_thread, number);
        return;
    }
    all.is_ending = true;
    await_uninterrupted_threads();
    for (const auto* text : all.parting_texts) {
        print_if_there_is_room(*text);
    }
    end_families(all.children);
    for (const auto& path : all.temporaries) {
        remove_in_handler(path.c_str());
    }
    die_of(number);
}

} // namespace

void clean_up_when_interrupted() {
    cleanup_list().main_thread = pthread_self();
    struct sigaction action {};
    action.sa_handler = on_interruption;
    action.sa_mask = interruptions();
    action.sa_flags = SA_RESTART;
    for (const int number : k_interruptions) {
        if (struct sigaction inherited{};
            sigaction(number, nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
            sigaction(number, &action, nullptr);
        }
    }
}

Uninterrupted::Uninterrupted() {
    const auto signals = interruptions();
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
    const Uninterrupted moment;
}

void note_temporary(const Path& path) {
    add_affair(cleanup_list().temporaries, path);
}

void forget_temporary(const Path& path) {
    drop_affair(cleanup_list().temporaries, path);
}

void note_child(pid_t id) {
    add_affair(cleanup_list().children, id);
}

void forget_child(pid_t id) {
    drop_affair(cleanup_list().children, id);
}

InterruptMessage::InterruptMessage(std::string text) : m_text(std::move(text)) {
    add_affair<const std::string*>(cleanup_list().parting_texts, &m_text);
}

InterruptMessage::~InterruptMessage() {
    drop_affair<const std::string*>(cleanup_list().parting_texts, &m_text);
}

} // namespace mirror::util
