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
    constexpr auto k_shortest = Statistics::k_shortest_step.count();
    constexpr auto k_longest = Statistics::k_longest_span.count() / k_points;
    const auto step = request.number("step").value_or(60);
    if (step < k_shortest || step > k_longest || step % k_shortest != 0) {
        throw http::BadMessage(400, fmt::format("step must be a multiple of {0} seconds, from {0} to {1}",
                                                k_shortest, k_longest));
    }
    const auto& statistics = request.daemon.statistics;
    const auto now = Statistics::Clock::now();
    auto start = http::now() - statistics.uptime(now).count() % step - (k_points - 1) * step;
    json::array points;
    for (const auto& tally : statistics.history(std::chrono::seconds(step), k_points, now)) {
        auto point = tally_json(tally);
        point["time"] = start;
        points.push_back(std::move(point));
        start += step;
    }
    return json_reply({{"step", step}, {"points", std::move(points)}});
}

serve::Reply downloads_page(const PageRequest& request) {
    const auto& traffic = request.daemon.traffic;
    return json_reply({{"from_upstream", transfers_json(traffic.from_upstream)},
                       {"to_clients", transfers_json(traffic.to_clients)}});
}

} // namespace mirror::admin
