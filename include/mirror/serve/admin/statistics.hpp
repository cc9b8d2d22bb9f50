#pragma once

#include "mirror/serve/access_record.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <vector>

namespace mirror::admin {

/// Those that a mirrored request can have.
inline constexpr std::array k_counted_outcomes = {
    serve::Outcome::hit,     serve::Outcome::miss,  serve::Outcome::revalidated, serve::Outcome::stale,
    serve::Outcome::relayed, serve::Outcome::probe, serve::Outcome::refused,     serve::Outcome::error};

/// Mirrored requests that have ended.
struct Tally {
    // By outcome.
    std::array<std::uint64_t, serve::k_outcome_count> requests{};
    std::array<std::uint64_t, serve::k_outcome_count> bytes{};
    /// Sent without being fetched for that request.
    std::uint64_t saved_bytes = 0;

    Tally& operator+=(const Tally& other);
};

/// How long the requests of one outcome took.
struct Durations {
    static constexpr std::array k_bounds = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0};
    /// Each counts those that are within its bound, in seconds, and not within the one before.
    std::array<std::uint64_t, k_bounds.size()> counts{};
    double seconds = 0;
};

struct Totals {
    Tally tally;
    std::array<Durations, serve::k_outcome_count> durations{};
    /// Mirrored replies that were not finished.
    std::uint64_t cut = 0;
    std::uint64_t tunnels = 0;
    std::uint64_t tunnel_bytes = 0;
    std::uint64_t warnings = 0;
};

/// What a daemon has served since it started, and over the last day. Safe to use from several threads.
class Statistics {
public:
    /// Not the calendar's, which jumps when a board that booted without a clock gets one.
    using Clock = std::chrono::steady_clock;

    static constexpr std::chrono::seconds k_shortest_step{10};
    static constexpr std::chrono::seconds k_longest_span = std::chrono::hours(24);

    explicit Statistics(Clock::time_point start = Clock::now()) : m_start(start) {}

    void count(const serve::AccessRecord& served, Clock::time_point now = Clock::now());
    void count_warning();

    std::chrono::seconds uptime(Clock::time_point now = Clock::now()) const;
    Totals totals() const;
    /// The last `points` steps, counted from the start. The last of them is still going on, and those before
    /// the start are empty. `step` is a multiple of the shortest.
    std::vector<Tally> history(std::chrono::seconds step, std::size_t points,
                               Clock::time_point now = Clock::now()) const;

private:
    struct Interval {
        /// In shortest steps since the start.
        std::int64_t number;
        Tally tally;
    };

    const Clock::time_point m_start;
    mutable std::mutex m_mutex;
    Totals m_totals;
    /// Only those with a request.
    std::deque<Interval> m_intervals;
};

} // namespace mirror::admin
