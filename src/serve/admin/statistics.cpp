#include "mirror/serve/admin/statistics.hpp"

#include <algorithm>

namespace mirror::admin {
namespace {

using serve::Outcome;

void add_to(Tally& tally, const serve::AccessRecord& served) {
    const auto outcome = static_cast<std::size_t>(served.outcome);
    ++tally.requests.at(outcome);
    tally.bytes.at(outcome) += served.bytes;
    if (served.outcome == Outcome::hit || served.outcome == Outcome::revalidated ||
        served.outcome == Outcome::stale || served.collapsed) {
        tally.saved_bytes += served.bytes;
    }
}

void add_to(Durations& durations, std::chrono::duration<double> duration) {
    const auto& bounds = Durations::k_bounds;
    if (const auto* bound = std::ranges::lower_bound(bounds, duration.count()); bound != bounds.end()) {
        ++durations.counts.at(static_cast<std::size_t>(bound - bounds.begin()));
    }
    durations.seconds += duration.count();
}

} // namespace

Tally& Tally::operator+=(const Tally& other) {
    for (std::size_t outcome = 0; outcome < serve::k_outcome_count; ++outcome) {
        requests.at(outcome) += other.requests.at(outcome);
        bytes.at(outcome) += other.bytes.at(outcome);
    }
    saved_bytes += other.saved_bytes;
    return *this;
}

void Statistics::count(const serve::AccessRecord& served, Clock::time_point now) {
    const std::scoped_lock lock(m_mutex);
    if (served.kind == serve::AccessRecord::Kind::connect && served.outcome == Outcome::relayed) {
        ++m_totals.tunnels;
        m_totals.tunnel_bytes += served.bytes;
    }
    if (served.kind != serve::AccessRecord::Kind::mirrored) {
        return;
    }
    add_to(m_totals.tally, served);
    add_to(m_totals.durations.at(static_cast<std::size_t>(served.outcome)), served.duration);
    m_totals.cut += served.complete ? 0U : 1U;

    if (const auto number = (now - m_start) / k_shortest_step;
        m_intervals.empty() || m_intervals.back().number < number) {
        m_intervals.push_back({number, {}});
        while (m_intervals.front().number < number - k_longest_span / k_shortest_step) {
            m_intervals.pop_front();
        }
    }
    add_to(m_intervals.back().tally, served);
}

void Statistics::count_warning() {
    const std::scoped_lock lock(m_mutex);
    ++m_totals.warnings;
}

std::chrono::seconds Statistics::uptime(Clock::time_point now) const {
    return std::chrono::floor<std::chrono::seconds>(now - m_start);
}

Totals Statistics::totals() const {
    const std::scoped_lock lock(m_mutex);
    return m_totals;
}

std::vector<Tally> Statistics::history(std::chrono::seconds step, std::size_t points,
                                       Clock::time_point now) const {
    std::vector<Tally> tallies(points);
    const auto current = uptime(now) / step;
    const std::scoped_lock lock(m_mutex);
    for (const auto& interval : m_intervals) {
        const auto age = current - interval.number * k_shortest_step / step;
        if (age >= 0 && static_cast<std::size_t>(age) < points) {
            tallies[points - 1 - static_cast<std::size_t>(age)] += interval.tally;
        }
    }
    return tallies;
}

} // namespace mirror::admin
