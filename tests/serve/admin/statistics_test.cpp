#include "mirror/serve/admin/statistics.hpp"
#include "test.hpp"

namespace mirror::admin {
namespace {

using serve::AccessRecord;
using serve::Outcome;

AccessRecord served(Outcome outcome, std::uint64_t bytes,
                    AccessRecord::Kind kind = AccessRecord::Kind::mirrored) {
    return {kind, "client", "GET", "url", 200, outcome, bytes, std::chrono::milliseconds(5), true};
}

} // namespace

TEST_CASE("bytes are saved unless they were fetched for that very request") {
    Statistics statistics;
    auto follower = served(Outcome::miss, 1000);
    follower.collapsed = true;
    for (const auto& request :
         {served(Outcome::hit, 1), served(Outcome::revalidated, 10), served(Outcome::stale, 100), follower,
          served(Outcome::miss, 7), served(Outcome::relayed, 7), served(Outcome::error, 7),
          served(Outcome::relayed, 50, AccessRecord::Kind::connect),
          served(Outcome::refused, 7, AccessRecord::Kind::page)}) {
        statistics.count(request);
    }
    const auto totals = statistics.totals();
    CHECK(totals.tally.saved_bytes == 1111);
    CHECK(totals.tally.requests == decltype(totals.tally.requests){1, 2, 1, 1, 1, 0, 0, 0, 1});
    CHECK(totals.tunnel_bytes == 50);
    CHECK(totals.durations[0].counts ==
          decltype(Durations::counts){0, 1}); // A bound belongs to its own bucket.
}

} // namespace mirror::admin
