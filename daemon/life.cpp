#include "life.hpp"

#include <utility>

namespace mirror::daemon {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto k_longest_drain = 30s;
constexpr auto k_longest_standstill = 5s;
/// Long enough for a git client's next request to come.
constexpr auto k_drain_step = 100ms;

/// Waits for a signal, and meanwhile tells the watchdog that the I/O threads are alive, if they are.
class Vigil {
public:
    Vigil(Daemon& daemon, const util::SignalQueue& signals, const ServiceManager& manager)
        : m_daemon(daemon), m_signals(signals), m_manager(manager), m_interval(manager.watchdog_interval()) {}

    std::optional<int> wait(std::chrono::milliseconds longest) {
        if (m_interval && m_daemon.is_responsive(*m_interval)) {
            m_manager.notify("WATCHDOG=1");
        }
        return m_signals.wait_for(std::min(longest, m_interval.value_or(longest)));
    }

private:
    Daemon& m_daemon;
    const util::SignalQueue& m_signals;
    const ServiceManager& m_manager;
    std::optional<std::chrono::milliseconds> m_interval;
};

void reload(Daemon& daemon, const ServiceManager& manager, const std::function<Settings()>& read_again) {
    manager.notify("RELOADING=1");
    try {
        daemon.reload(read_again());
        manager.notify("READY=1\nSTATUS=Serving");
    } catch (const std::exception& error) {
        daemon.warn("not reloaded, so the old configuration stands: " + util::describe(error));
        manager.notify("READY=1\nSTATUS=Serving, but the last reload failed: " +
                       util::printable(error.what()));
    }
}

/// A second signal ends it at once.
void drain(Daemon& daemon, Vigil& vigil) {
    daemon.stop_listening();
    const auto deadline = Clock::now() + k_longest_drain;
    auto moved = Clock::now();
    auto steps = daemon.traffic().steps.load();
    for (bool is_busy = daemon.traffic().open_requests > 0;
         is_busy && Clock::now() < std::min(deadline, moved + k_longest_standstill);) {
        if (vigil.wait(k_drain_step).value_or(SIGHUP) != SIGHUP) {
            return;
        }
        const auto before = std::exchange(steps, daemon.traffic().steps.load());
        moved = steps != before ? Clock::now() : moved;
        is_busy = steps != before || daemon.traffic().open_requests > 0;
    }
}

} // namespace

void live(Daemon& daemon, const util::SignalQueue& signals, const ServiceManager& manager,
          const std::function<Settings()>& read_again) {
    manager.notify("READY=1\nSTATUS=Serving");
    Vigil vigil(daemon, signals, manager);
    for (auto signal = vigil.wait(1h); signal.value_or(SIGHUP) == SIGHUP; signal = vigil.wait(1h)) {
        if (signal) {
            reload(daemon, manager, read_again);
        }
    }
    manager.notify("STOPPING=1");
    drain(daemon, vigil);
}

} // namespace mirror::daemon
