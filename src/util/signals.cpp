#include "mirror/util/signals.hpp"

#include <pthread.h>

namespace mirror::util {

SignalQueue::SignalQueue(std::initializer_list<int> numbers) {
    sigemptyset(&m_awaited);
    for (const int number : numbers) {
        sigaddset(&m_awaited, number);
    }
    pthread_sigmask(SIG_BLOCK, &m_awaited, &m_previous);
}

SignalQueue::~SignalQueue() {
    // A signal that came during shutdown would otherwise strike now, and replace the exit status.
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
