#pragma once

#include "mirror/serve/access_record.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <vector>

namespace mirror::admin {

/// The outcomes that a mirrored request can have.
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
    /// Histogram buckets, not cumulative. The bounds are inclusive, and in seconds.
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
    /// The wall clock would jump when a machine that booted without the time learns it.
    using Clock = std::chrono::steady_clock;

    static constexpr std::chrono::seconds k_shortest_step{10};
    static constexpr std::chrono::seconds k_longest_span = std::chrono::hours(24);

    explicit Statistics(Clock::time_point start = Clock::now()) : m_start(start) {}

    void count(const serve::AccessRecord& served, Clock::time_point now = Clock::now());
    void count_warning();

    std::chrono::seconds uptime(Clock::time_point now = Clock::now()) const;
    Totals totals() const;
    /// The last `points` intervals of length `step`, a multiple of `k_shortest_step`. Intervals count from
    /// the daemon's start: any before it are empty, and the last is unfinished.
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
    /// Intervals with no request are left out.
    std::deque<Interval> m_intervals;
};

} // namespace mirror::admin
