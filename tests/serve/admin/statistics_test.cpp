#include "mirror/serve/admin/statistics.hpp"
#include "test.hpp"

namespace mirror::admin {
namespace {

using serve::AccessRecord;
using serve::Outcome;
using std::chrono::seconds;

const Statistics::Clock::time_point k_boot{};

AccessRecord served(Outcome outcome, std::uint64_t bytes,
                    AccessRecord::Kind kind = AccessRecord::Kind::mirrored) {
    return {kind, "client", "GET", "url", 200, outcome, bytes, std::chrono::milliseconds(5), true};
}

std::vector<std::uint64_t> saved_in(const std::vector<Tally>& history) {
    std::vector<std::uint64_t> saved;
    saved.reserve(history.size());
    for (const auto& tally : history) {
        saved.push_back(tally.saved_bytes);
    }
    return saved;
}

} // namespace

TEST_CASE("bytes are saved unless they were fetched for that very request") {
    Statistics statistics(k_boot);
    auto follower = served(Outcome::miss, 1000);
    follower.collapsed = true;
    for (const auto& request :
         {served(Outcome::hit, 1), served(Outcome::revalidated, 10), served(Outcome::stale, 100), follower,
          served(Outcome::miss, 7), served(Outcome::relayed, 7), served(Outcome::error, 7),
          served(Outcome::relayed, 50, AccessRecord::Kind::connect),
          served(Outcome::refused, 7, AccessRecord::Kind::page)}) {
        statistics.count(request, k_boot);
    }
    const auto totals = statistics.totals();
    CHECK(totals.tally.saved_bytes == 1111);
    CHECK(totals.tally.requests == decltype(totals.tally.requests){1, 2, 1, 1, 1, 0, 0, 0, 1});
    CHECK(totals.tunnel_bytes == 50);
    CHECK(totals.durations[0].counts ==
          decltype(Durations::counts){0, 1}); // A bound belongs to its own bucket.
}

TEST_CASE("history puts each request in its step, and forgets after a day") {
    using Bytes = std::vector<std::uint64_t>;
    Statistics statistics(k_boot);
    for (const auto& [second, bytes] : {std::pair(0, 1U), {59, 2U}, {60, 4U}, {185, 8U}}) {
        statistics.count(served(Outcome::hit, bytes), k_boot + seconds(second));
    }
    CHECK(saved_in(statistics.history(seconds(60), 5, k_boot + seconds(190))) == Bytes{0, 3, 4, 0, 8});
    CHECK(saved_in(statistics.history(seconds(60), 3, k_boot + seconds(240))) == Bytes{0, 8, 0});
    CHECK(saved_in(statistics.history(seconds(10), 2, k_boot + seconds(190))) == Bytes{8, 0});

    const auto next_day = k_boot + Statistics::k_longest_span + seconds(100);
    statistics.count(served(Outcome::hit, 16), next_day);
    CHECK(saved_in(statistics.history(Statistics::k_longest_span, 2, next_day)) == Bytes{8, 16});
    CHECK(statistics.totals().tally.saved_bytes == 31);
}

} // namespace mirror::admin
