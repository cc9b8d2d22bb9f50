// The API's pages about the daemon at work.

#include "mirror/net/http/date.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "page.hpp"

#include <fmt/core.h>

#include <numeric>

namespace mirror::admin {
namespace {

namespace json = util::json;

json::value number_or_null(std::optional<std::uint64_t> number) {
    return number ? json::value(*number) : json::value();
}

json::object tally_json(const Tally& tally) {
    json::object requests;
    for (const auto outcome : k_counted_outcomes) {
        requests[to_string(outcome)] = tally.requests.at(static_cast<std::size_t>(outcome));
    }
    return {{"requests", std::move(requests)},
            {"sent_bytes", std::accumulate(tally.bytes.begin(), tally.bytes.end(), std::uint64_t())},
            {"saved_bytes", tally.saved_bytes}};
}

json::object point_json(const History::Point& point) {
    Tally tally;
    for (const auto outcome : k_counted_outcomes) {
        if (const auto found = point.outcomes.find(to_string(outcome)); found != point.outcomes.end()) {
            tally.requests.at(static_cast<std::size_t>(outcome)) = found->second.requests;
            tally.bytes.at(static_cast<std::size_t>(outcome)) = found->second.sent_bytes;
            tally.saved_bytes += found->second.saved_bytes;
        }
    }
    auto object = tally_json(tally);
    object["time"] = point.start;
    return object;
}

json::array ranking_json(const History::Ranking& ranking) {
    json::array list;
    for (const auto& [name, usage] : ranking) {
        json::object item = {{"name", util::as_valid_utf8(name)},
                             {"requests", usage.requests},
                             {"sent_bytes", usage.sent_bytes},
                             {"saved_bytes", usage.saved_bytes}};
        if (!usage.address.empty()) {
            item["address"] = usage.address;
        }
        list.push_back(std::move(item));
    }
    return list;
}

json::object transfers_json(const http::Transfers& transfers) {
    constexpr std::size_t k_most_listed = 100;
    json::array list;
    for (const auto& progress : transfers.oldest(k_most_listed)) {
        const auto elapsed = std::chrono::steady_clock::now() - progress.start;
        json::object item = {{"url", progress.url},
                             {"bytes", progress.moved},
                             {"size", number_or_null(progress.size)},
                             {"milliseconds", elapsed / std::chrono::milliseconds(1)}};
        if (!progress.client.empty()) {
            item["client"] = progress.client;
        }
        list.push_back(std::move(item));
    }
    return {{"count", std::max(transfers.count(), list.size())}, {"oldest", list}};
}

/// A store never reuses an id, but a restarted daemon may serve another store, hence the random salt.
std::string revision_of(const std::vector<std::int64_t>& snapshots) {
    static const auto k_process = util::random_hex(8);
    auto text = k_process;
    for (const auto id : snapshots) {
        text += fmt::format(" {}", id);
    }
    return util::sha256_hex(text).substr(0, 16);
}

json::value bucket_json(const store::Remote* bucket) {
    if (bucket == nullptr) {
        return nullptr;
    }
    const auto outage = bucket->outage();
    return json::object{{"up", !outage}, {"problem", outage ? util::as_valid_utf8(outage->what()) : ""}};
}

} // namespace

serve::Reply status_page(const PageRequest& request) {
    const auto& daemon = request.daemon;
    const auto disk = request.measurements.disk_use();
    const auto totals = daemon.statistics.totals();
    auto traffic = tally_json(totals.tally);
    traffic["fetched_bytes"] = daemon.traffic.from_upstream.total_moved();
    return json_reply({{"version", MIRROR_VERSION},
                       {"mode", daemon.mode},
                       {"time", http::now()},
                       {"uptime", daemon.statistics.uptime().count()},
                       {"history_since", daemon.history.earliest()},
                       {"authority", json::object{{"fingerprint", tls::fingerprint(daemon.authority)}}},
                       {"connections", daemon.traffic.connections()},
                       {"warnings", totals.warnings},
                       {"traffic", std::move(traffic)},
                       {"bucket", bucket_json(daemon.holdings.store.remote)},
                       {"disk", json::object{{"total", disk.total}, {"free", disk.free}}},
                       {"snapshots", json::object{{"count", disk.snapshots.size()},
                                                  {"bytes", number_or_null(disk.snapshot_bytes)},
                                                  {"revision", revision_of(disk.snapshots)}}},
                       {"cache", json::object{{"repositories", disk.cache.repositories},
                                              {"responses", disk.cache.entries},
                                              {"bytes", disk.cache.bytes},
                                              {"limit", number_or_null(daemon.cache_limit)}}}});
}

serve::Reply traffic_page(const PageRequest& request) {
    constexpr std::int64_t k_points = 60;
    constexpr auto k_longest_fine = History::k_day / k_points;
    constexpr auto k_longest = History::k_longest_span / k_points;
    const auto step = request.number("step").value_or(60);
    if (step == 0 || step > k_longest ||
        step % (step <= k_longest_fine ? History::k_fine_step : History::k_hour) != 0) {
        throw http::BadMessage(
            400, fmt::format("step must be a multiple of {} seconds up to {}, or of {} up to {}",
                             History::k_fine_step, k_longest_fine, History::k_hour, k_longest));
    }
    json::array points;
    for (const auto& point : request.daemon.history.points(step, k_points)) {
        points.push_back(point_json(point));
    }
    return json_reply({{"step", step}, {"points", std::move(points)}});
}

serve::Reply top_page(const PageRequest& request) {
    constexpr std::size_t k_most_ranked = 100;
    constexpr auto k_most_hours = History::k_longest_ranking / History::k_hour;
    const auto hours = request.number("hours").value_or(24);
    if (hours == 0 || hours > k_most_hours) {
        throw http::BadMessage(400, fmt::format("hours must be from 1 to {}", k_most_hours));
    }
    const auto top = request.daemon.history.top(hours * History::k_hour, k_most_ranked);
    return json_reply(
        {{"since", top.since}, {"clients", ranking_json(top.clients)}, {"hosts", ranking_json(top.hosts)}});
}

serve::Reply failures_page(const PageRequest& request) {
    const auto now = http::now();
    json::array list;
    for (const auto& failure : request.daemon.traffic.failures.list(now)) {
        list.push_back(json::object{{"url", util::as_valid_utf8(failure.url)},
                                    {"cause", util::as_valid_utf8(failure.cause)},
                                    {"stale", failure.is_stale},
                                    {"count", failure.count},
                                    {"first", failure.first},
                                    {"last", failure.last},
                                    {"site_is_back", failure.is_site_back},
                                    {"recent", now - failure.last < serve::UpstreamFailures::k_recent}});
    }
    return json_reply({{"failures", std::move(list)}});
}

serve::Reply downloads_page(const PageRequest& request) {
    const auto& traffic = request.daemon.traffic;
    return json_reply({{"from_upstream", transfers_json(traffic.from_upstream)},
                       {"to_clients", transfers_json(traffic.to_clients)}});
}

} // namespace mirror::admin
