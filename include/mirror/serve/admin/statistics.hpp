#pragma once

#include "mirror/serve/access_record.hpp"

#include <array>
#include <mutex>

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

/// What a daemon has served since it started. Safe to use from several threads.
class Statistics {
public:
    /// The wall clock would jump when a machine that booted without the time learns it.
    using Clock = std::chrono::steady_clock;

    void count(const serve::AccessRecord& served);
    void count_warning();

    std::chrono::seconds uptime() const;
    Totals totals() const;

private:
    const Clock::time_point m_start = Clock::now();
    mutable std::mutex m_mutex;
    Totals m_totals;
};

} // namespace mirror::admin
