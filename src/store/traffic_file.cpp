#include "mirror/store/traffic_file.hpp"

#include "layout.hpp"
#include "mirror/store/database.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

constexpr std::int64_t k_traffic_format = 1;
constexpr const char* k_traffic_schema = R"(
CREATE TABLE counts (
    subject TEXT NOT NULL,
    step INTEGER NOT NULL,
    start INTEGER NOT NULL,
    name TEXT NOT NULL,
    requests INTEGER NOT NULL,
    sent_bytes INTEGER NOT NULL,
    saved_bytes INTEGER NOT NULL,
    address TEXT NOT NULL,
    PRIMARY KEY (subject, step, start, name)
) WITHOUT ROWID;
)";

/// False if it has no table yet.
bool has_counts(Database& database) {
    const auto format = database.format();
    if (format > k_traffic_format) {
        throw util::Error(database.file().string() + " was written by a newer mirror",
                          "Upgrade mirror, or delete that file.");
    }
    return format != 0;
}

void add_period(Database& database, const TrafficSeries& series, http::Time start, const UsageByName& names) {
    for (const auto& [name, usage] : names) {
        database.run(
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (subject, step, start, name) "
            "DO UPDATE SET requests = requests + excluded.requests, sent_bytes = sent_bytes + "
            "excluded.sent_bytes, saved_bytes = saved_bytes + excluded.saved_bytes, address = "
            "excluded.address",
            {series.subject, series.step, start, name, static_cast<std::int64_t>(usage.requests),
             static_cast<std::int64_t>(usage.sent_bytes), static_cast<std::int64_t>(usage.saved_bytes),
             usage.address});
    }
    database.run(
        "DELETE FROM counts WHERE subject = ?1 AND step = ?2 AND start = ?3 AND name IN (SELECT name "
        "FROM counts WHERE subject = ?1 AND step = ?2 AND start = ?3 ORDER BY sent_bytes DESC LIMIT -1 "
        "OFFSET ?4)",
        {series.subject, series.step, start, static_cast<std::int64_t>(TrafficSeries::k_most_names)});
}

void prune_periods(Database& database, const TrafficSeries& series, http::Time now) {
    database.run(
        "DELETE FROM counts WHERE subject = ?1 AND step = ?2 AND start IN (SELECT DISTINCT start FROM "
        "counts WHERE subject = ?1 AND step = ?2 ORDER BY abs(start - ?3) LIMIT -1 OFFSET ?4)",
        {series.subject, series.step, now, static_cast<std::int64_t>(series.most_periods)});
}

} // namespace

Usage& Usage::operator+=(const Usage& later) {
    requests += later.requests;
    sent_bytes += later.sent_bytes;
    saved_bytes += later.saved_bytes;
    address = later.address;
    return *this;
}

void TrafficFile::deleting_if_damaged(const std::function<void()>& work) const {
    try {
        work();
    } catch (const DamagedDatabase& error) {
        m_on_warning(util::Error(fmt::format("the traffic history starts afresh: {}", error.what())));
        if (!m_layout.is_read_only()) {
            fs::remove(m_layout.traffic() += "-journal");
            fs::remove(m_layout.traffic());
            work();
        }
    }
}

void TrafficFile::read(std::vector<TrafficSeries>& all) const {
    deleting_if_damaged([&] {
        if (!fs::exists(m_layout.traffic())) {
            return;
        }
        Database database(m_layout.traffic());
        if (!has_counts(database)) {
            return;
        }
        auto whole = all;
        for (auto& series : whole) {
            database.run("SELECT start, name, requests, sent_bytes, saved_bytes, address FROM counts WHERE "
                         "subject = ? AND step = ?",
                         {series.subject, series.step}, [&](const Database::Row& row) {
                             series.periods[row.number(0)][row.text(1)] = {row.size(2), row.size(3),
                                                                           row.size(4), row.text(5)};
                         });
        }
        all = std::move(whole);
    });
}

void TrafficFile::add(const std::vector<TrafficSeries>& all, http::Time now) {
    if (m_layout.is_read_only()) {
        return;
    }
    constexpr http::Time k_pruning_interval = 3600; // It reads every row.
    const bool prunes = std::abs(now - m_pruned) >= k_pruning_interval;
    deleting_if_damaged([&] {
        if (!fs::exists(m_layout.traffic())) {
            m_layout.make_file(m_layout.traffic());
        }
        Database database(m_layout.traffic());
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        if (!has_counts(database)) {
            database.run_script(
                fmt::format("{}PRAGMA user_version = {};", k_traffic_schema, k_traffic_format));
        }
        for (const auto& series : all) {
            for (const auto& [start, names] : series.periods) {
                add_period(database, series, start, names);
            }
            if (prunes) {
                prune_periods(database, series, now);
            }
        }
        transaction.commit();
    });
    m_pruned = prunes ? now : m_pruned;
}

} // namespace mirror::store
