#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

namespace mirror::admin {

/// A figure that may take long to measure, as a walk through a store on NFS does. One measurement runs at a
/// time, on a thread of its own. Safe to use from several threads.
class SlowFigure {
public:
    using Clock = std::chrono::steady_clock;
    /// What the figure depends on.
    using Inputs = std::vector<std::int64_t>;

    struct Times {
        /// How long after its start a measurement is still waited for.
        Clock::duration patience;
        /// How long a figure stands while its inputs do.
        Clock::duration lifetime;
    };

    SlowFigure(std::function<std::uint64_t()> measure, Times times)
        : m_measure(std::move(measure)), m_times(times) {}

    /// The latest figure, or nothing until there is a first. Throws what a measurement threw.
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
