#include "clock.hpp"

#include <sys/time.h>

#include <csignal>
#include <cstdlib>

namespace mirror::fuzz {

void start_clock() {
    [[maybe_unused]] static const bool k_is_set = [] {
        std::signal(SIGPROF, [](int) { std::abort(); });
        std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
        return true;
    }();
    const itimerval minute = {{}, {60, 0}};
    setitimer(ITIMER_PROF, &minute, nullptr);
}

} // namespace mirror::fuzz
