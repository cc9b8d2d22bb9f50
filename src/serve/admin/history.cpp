#include "mirror/serve/admin/history.hpp"

#include "mirror/util/text.hpp"

#include <utility>

namespace mirror::admin {
namespace {

using store::TrafficSeries;
using store::UsageByName;

/// The positions in `empty_series`.
enum SeriesIndex : std::size_t {
    fine_outcomes,
    hourly_outcomes,
    hourly_clients,
    daily_clients,
    hourly_hosts,
    daily_hosts
};

std::vector<TrafficSeries> empty_series() {
    const auto series = [](std::string_view subject, http::Time step, http::Time span) {
        return TrafficSeries{subject, step, static_cast<std::size_t>(span / step + 1)};
    };
    return {series("outcome", History::k_fine_step, History::k_day),
            series("outcome", History::k_hour, History::k_longest_span),
            series("client", History::k_hour, History::k_day),
            series("client", History::k_day, History::k_longest_ranking),
            series("host", History::k_hour, History::k_day),
            series("host", History::k_day, History::k_longest_ranking)};
}

/// The latest multiple of `step` that is not after `time`.
http::Time round_down(http::Time time, http::Time step) {
    return time - (time % step + step) % step;
}

History::Ranking largest_of(const UsageByName& names, std::size_t count) {
    History::Ranking ranking(names.begin(), names.end());
    std::stable_sort(ranking.begin(), ranking.end(), [](const auto& left, const auto& right) {
        return left.second.sent_bytes > right.second.sent_bytes;
    });
    ranking.resize(std::min(count, ranking.size()));
    return ranking;
}

/// Makes room for many names at once, so that a flood of new ones seldom causes a sort.
store::Usage& usage_of(UsageByName& names, std::string_view name) {
    if (const auto found = names.find(name); found != names.end()) {
        return found->second;
    }
    if (names.size() >= 2 * TrafficSeries::k_most_names) {
        const auto kept = largest_of(names, TrafficSeries::k_most_names);
        names = {kept.begin(), kept.end()};
    }
    return names[std::string(name)];
}

void add_names(UsageByName& sum, const UsageByName& names) {
    for (const auto& [name, usage] : names) {
        usage_of(sum, name) += usage;
    }
}

void add_to_series(TrafficSeries& series, http::Time time, const UsageByName& names, http::Time now) {
    if (names.empty()) {
        return;
    }
    auto& periods = series.periods;
    add_names(periods[round_down(time, series.step)], names);
    while (periods.size() > series.most_periods) {
        const auto last = std::prev(periods.end());
        periods.erase(last->first - now > now - periods.begin()->first ? last : periods.begin());
    }
}

UsageByName sum_of(const TrafficSeries& series, http::Time from, http::Time until) {
    UsageByName sum;
    const auto end = series.periods.lower_bound(until);
    for (auto period = series.periods.lower_bound(from); period != end; ++period) {
        add_names(sum, period->second);
    }
    return sum;
}

std::string_view host_in(std::string_view url) {
    constexpr std::size_t k_longest_host = 260;
    return util::cut(util::cut(url, "://").after, "/").before.substr(0, k_longest_host);
}

} // namespace

History::History(http::Time start) : m_start(start), m_all(empty_series()), m_unsaved(m_all) {}

void History::count(const serve::AccessRecord& served, http::Time now) {
    constexpr std::size_t k_most_batches = 60; // Only if the disk hangs.
    const bool is_mirrored = served.kind == serve::AccessRecord::Kind::mirrored;
    if (!is_mirrored && !served.is_tunnel()) {
        return;
    }
    const auto add = [&](store::Usage& usage) {
        ++usage.requests;
        usage.sent_bytes += served.bytes;
        usage.saved_bytes += served.saved_bytes();
    };
    const auto start = round_down(now, k_fine_step);
    const auto host = host_in(served.url);
    const std::scoped_lock lock(m_batches_mutex);
    if (m_batches.empty() || (m_batches.back().start != start && m_batches.size() < k_most_batches)) {
        m_batches.push_back({start});
    }
    auto& batch = m_batches.back();
    if (is_mirrored) {
        add(usage_of(batch.outcomes, to_string(served.outcome)));
    }
    if (served.outcome != serve::Outcome::refused && !host.empty()) {
        add(usage_of(batch.hosts, host));
        auto& client = usage_of(batch.clients, served.user.empty() ? served.client : served.user);
        add(client);
        client.address = served.user.empty() ? std::string_view() : served.client;
    }
}

void History::collect(http::Time now) {
    const std::scoped_lock lock(m_mutex);
    std::unique_lock batches_lock(m_batches_mutex);
    const auto batches = std::exchange(m_batches, {});
    batches_lock.unlock();
    for (const auto& batch : batches) {
        for (auto* all : {&m_all, &m_unsaved}) {
            for (auto& series : *all) {
                const auto& names = series.subject == "outcome"  ? batch.outcomes
                                    : series.subject == "client" ? batch.clients
                                                                 : batch.hosts;
                add_to_series(series, batch.start, names, now);
            }
        }
    }
}

std::vector<History::Point> History::points(http::Time step, std::size_t count, http::Time now) {
    collect(now);
    const auto span = step * static_cast<http::Time>(count);
    const std::scoped_lock lock(m_mutex);
    const auto& series = m_all.at(span <= k_day ? fine_outcomes : hourly_outcomes);
    const auto origin = round_down(m_start, series.step);
    auto start = origin + round_down(now - origin, step) + step - span;
    std::vector<Point> points;
    for (; points.size() < count; start += step) {
        points.push_back({start, sum_of(series, start, start + step)});
    }
    return points;
}

History::Top History::top(http::Time span, std::size_t count, http::Time now) {
    collect(now);
    const bool is_hourly = span <= k_day;
    const auto since = round_down(now - span, is_hourly ? k_hour : k_day);
    const std::scoped_lock lock(m_mutex);
    return {since,
            largest_of(sum_of(m_all.at(is_hourly ? hourly_clients : daily_clients), since, now + 1), count),
            largest_of(sum_of(m_all.at(is_hourly ? hourly_hosts : daily_hosts), since, now + 1), count)};
}

http::Time History::earliest() {
    const std::scoped_lock lock(m_mutex);
    const auto& periods = m_all.at(fine_outcomes).periods;
    return periods.empty() ? m_start : std::min(m_start, periods.begin()->first);
}

void History::load(const store::TrafficFile& file) {
    const std::scoped_lock lock(m_mutex);
    file.read(m_all);
}

void History::save(store::TrafficFile& file, http::Time now) {
    collect(now);
    std::unique_lock lock(m_mutex);
    const auto unsaved = std::exchange(m_unsaved, empty_series());
    lock.unlock();
    if (std::ranges::all_of(unsaved, [](const auto& series) { return series.periods.empty(); })) {
        return;
    }
    try {
        file.add(unsaved, now);
    } catch (const std::exception&) {
        lock.lock();
        for (std::size_t i = 0; i < unsaved.size(); ++i) {
            for (const auto& [start, names] : unsaved[i].periods) {
                add_to_series(m_unsaved[i], start, names, now);
            }
        }
        throw;
    }
}

} // namespace mirror::admin
