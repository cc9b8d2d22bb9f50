#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

namespace mirror::admin {

/// Caches a number that is slow to measure, such as the size of a store on NFS. One measurement runs at a
/// time, on its own thread. Safe to use from several threads.
class SlowFigure {
public:
    using Clock = std::chrono::steady_clock;
    /// What the figure depends on.
    using Inputs = std::vector<std::int64_t>;

    struct Times {
        /// Readers wait for a measurement until this long after it started.
        Clock::duration timeout;
        /// How long a result is reused, if the inputs stay the same.
        Clock::duration lifetime;
    };

    SlowFigure(std::function<std::uint64_t()> measure, Times times)
        : m_measure(std::move(measure)), m_times(times) {}

    /// Returns the latest result, or nothing before the first. Rethrows a measurement's exception.
    std::optional<std::uint64_t> read(const Inputs& inputs);

private:
    void collect();

    const std::function<std::uint64_t()> m_measure;
    const Times m_times;
    std::mutex m_mutex;
    Inputs m_inputs;
    std::optional<Clock::time_point> m_started;
    std::optional<std::uint64_t> m_latest;
    std::shared_future<std::uint64_t> m_running;
};

} // namespace mirror::admin
