#include "mirror/serve/admin/statistics.hpp"

#include <algorithm>

namespace mirror::admin {
namespace {

void add_to(Tally& tally, const serve::AccessRecord& served) {
    const auto outcome = static_cast<std::size_t>(served.outcome);
    ++tally.requests.at(outcome);
    tally.bytes.at(outcome) += served.bytes;
    tally.saved_bytes += served.saved_bytes();
}

void add_to(Durations& durations, std::chrono::duration<double> duration) {
    const auto& bounds = Durations::k_bounds;
    if (const auto* bound = std::ranges::lower_bound(bounds, duration.count()); bound != bounds.end()) {
        ++durations.counts.at(static_cast<std::size_t>(bound - bounds.begin()));
    }
    durations.seconds += duration.count();
}

} // namespace

void Statistics::count(const serve::AccessRecord& served) {
    const std::scoped_lock lock(m_mutex);
    if (served.is_tunnel()) {
        ++m_totals.tunnels;
        m_totals.tunnel_bytes += served.bytes;
    }
    if (served.kind != serve::AccessRecord::Kind::mirrored) {
        return;
    }
    add_to(m_totals.tally, served);
    add_to(m_totals.durations.at(static_cast<std::size_t>(served.outcome)), served.duration);
    m_totals.cut += served.complete ? 0U : 1U;
}

void Statistics::count_warning() {
    const std::scoped_lock lock(m_mutex);
    ++m_totals.warnings;
}

std::chrono::seconds Statistics::uptime() const {
    return std::chrono::floor<std::chrono::seconds>(Clock::now() - m_start);
}

Totals Statistics::totals() const {
    const std::scoped_lock lock(m_mutex);
    return m_totals;
}

} // namespace mirror::admin
