#include "mirror/serve/admin/history.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::admin {
namespace {

using ByteCounts = std::vector<std::uint64_t>;

constexpr http::Time k_midnight = 20'000 * History::k_day;

serve::AccessRecord hit_of(std::uint64_t bytes, std::string_view client = "10.0.0.1",
                           std::string_view url = "https://files.test/a") {
    return {
        serve::AccessRecord::Kind::mirrored, client, "GET", url, 200, serve::Outcome::hit, bytes, {}, true};
}

ByteCounts saved_in(const std::vector<History::Point>& points) {
    ByteCounts saved;
    saved.reserve(points.size());
    for (const auto& point : points) {
        saved.push_back(point.outcomes.empty() ? 0 : point.outcomes.at("hit").saved_bytes);
    }
    return saved;
}

struct HistoryStore {
    util::TempFolder folder;
    store::Store store{folder.path() / "store", test::fail_on_warning};
    store::TrafficFile file{store.layout, test::fail_on_warning};
};

} // namespace

TEST_CASE("history puts each request in its step, which counts from the daemon's start") {
    const auto start = k_midnight + 30;
    History history(start);
    for (const auto& [second, bytes] : {std::pair(0, 1U), {59, 2U}, {60, 4U}, {185, 8U}}) {
        history.count(hit_of(bytes), start + second);
    }
    CHECK(saved_in(history.points(60, 5, start + 190)) == ByteCounts{0, 3, 4, 0, 8});
    CHECK(saved_in(history.points(60, 3, start + 240)) == ByteCounts{0, 8, 0});
    CHECK(saved_in(history.points(10, 2, start + 190)) == ByteCounts{8, 0});

    const auto next_day = start + History::k_day + 100;
    history.count(hit_of(16), next_day);
    CHECK(saved_in(history.points(History::k_day, 2, next_day)) == ByteCounts{15, 16});
    CHECK(history.top(History::k_hour, 5, next_day).clients.at(0).second.sent_bytes == 16);
    CHECK(history.top(2 * History::k_day, 5, next_day).clients.at(0).second.sent_bytes == 31);
}

TEST_CASE("a flood of clients and hosts is forgotten before the large ones, on disk too") {
    HistoryStore held;
    History history(k_midnight);
    history.count(hit_of(1000, "large", "http://large.test:8080/a"), k_midnight);
    for (int i = 0; i < 3000; ++i) {
        history.count(hit_of(1, std::to_string(i), "https://" + std::to_string(i)), k_midnight);
        if (i % 1000 == 999) {
            history.save(held.file, k_midnight);
        }
    }
    History restarted(k_midnight);
    restarted.load(held.file);
    for (auto* one : {&history, &restarted}) {
        const auto top = one->top(History::k_hour, SIZE_MAX, k_midnight);
        CHECK(top.clients.at(0).first == "large");
        CHECK(top.hosts.at(0).first == "large.test:8080");
        CHECK(top.clients.size() + top.hosts.size() <= 4 * store::TrafficSeries::k_most_names);
    }
    CHECK(restarted.top(History::k_hour, SIZE_MAX, k_midnight).hosts.size() ==
          store::TrafficSeries::k_most_names);
}

TEST_CASE("old days are forgotten, but not for a clock that is wrong") {
    HistoryStore held;
    History history(k_midnight);
    auto now = k_midnight;
    for (int day = 0; day < 40; ++day) {
        history.count(hit_of(1), now += History::k_day);
    }
    history.save(held.file, now);
    for (const auto wrong : {http::Time(5), 2 * now}) {
        history.count(hit_of(100), wrong);
        history.save(held.file, wrong);
    }
    History restarted(now);
    restarted.load(held.file);
    for (auto* one : {&history, &restarted}) {
        const auto days = one->top(50 * History::k_day, 1, now).clients.at(0).second.requests;
        CHECK((days >= 29 && days <= 31));
    }
}

TEST_CASE("a login is one client, at its latest address") {
    History history(k_midnight);
    for (const auto* address : {"10.0.0.1", "10.0.0.2"}) {
        auto request = hit_of(5, address);
        request.user = "ada";
        history.count(request, k_midnight);
    }
    const auto clients = history.top(History::k_hour, 5, k_midnight).clients;
    REQUIRE(clients.size() == 1);
    CHECK(clients[0].first == "ada");
    CHECK(clients[0].second.address == "10.0.0.2");
    CHECK(clients[0].second.sent_bytes == 10);
}

} // namespace mirror::admin
