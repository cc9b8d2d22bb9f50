#pragma once

#include "mirror/serve/access_record.hpp"
#include "mirror/store/traffic_file.hpp"

#include <mutex>

namespace mirror::admin {

/// The traffic of the last weeks, by outcome, client and host. Safe to use from several threads.
class History {
public:
    // In seconds. Fine steps reach back a day, and hours reach back 60 days.
    static constexpr http::Time k_fine_step = 10;
    static constexpr http::Time k_hour = 3600;
    static constexpr http::Time k_day = 24 * k_hour;
    static constexpr http::Time k_longest_span = 60 * k_day;
    /// How far back clients and hosts are known.
    static constexpr http::Time k_longest_ranking = 30 * k_day;

    explicit History(http::Time start = http::now());

    /// Never waits for a reader, or for the disk.
    void count(const serve::AccessRecord& served, http::Time now = http::now());

    struct Point {
        http::Time start;
        store::UsageByName outcomes{};
    };
    /// The last `count` intervals of `step`, which is a multiple of `k_fine_step`, or beyond a day in all, of
    /// `k_hour`. They count from the daemon's start, and the last is unfinished.
    std::vector<Point> points(http::Time step, std::size_t count, http::Time now = http::now());

    using Ranking = std::vector<std::pair<std::string, store::Usage>>;
    struct Top {
        /// The span starts with a whole hour, or beyond a day with a whole day.
        http::Time since;
        Ranking clients;
        Ranking hosts;
    };
    /// The `count` of each with the most bytes in the last `span` seconds, largest first.
    Top top(http::Time span, std::size_t count, http::Time now = http::now());

    /// When the oldest fine step began, or else the daemon.
    http::Time earliest();

    // These three are for one thread. The first is called before anything is counted.
    void load(const store::TrafficFile& file);
    /// If this throws, the next call tries the same counts again.
    void save(store::TrafficFile& file, http::Time now = http::now());
    /// Sorts the latest requests in. Call this or `save` every few seconds.
    void collect(http::Time now = http::now());

private:
    using AllSeries = std::vector<store::TrafficSeries>;

    /// The requests of one fine step.
    struct Batch {
        http::Time start;
        store::UsageByName outcomes{};
        store::UsageByName clients{};
        store::UsageByName hosts{};
    };

    const http::Time m_start;
    std::mutex m_batches_mutex;
    std::vector<Batch> m_batches;
    /// Guards these two. It is taken first.
    std::mutex m_mutex;
    AllSeries m_all;
    AllSeries m_unsaved;
};

} // namespace mirror::admin
