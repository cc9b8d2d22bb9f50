#include "mirror/serve/upstream_failures.hpp"
#include "test.hpp"

namespace mirror::serve {

TEST_CASE("upstream's failures are counted by URL, and the old ones are forgotten") {
    UpstreamFailures failures;
    failures.add("first", "refused", false, 100);
    failures.add("second", "refused", false, 150);
    failures.add("first", "a redirect to https://cdn.test/?token=hunter2 failed\n  A remedy.", true, 200);
    const auto listed = failures.list(200);
    REQUIRE(listed.size() == 2);
    CHECK(listed[0].url == "first");
    CHECK(listed[0].cause == "a redirect to https://cdn.test/?token=REDACTED failed");
    CHECK((listed[0].count == 2 && listed[0].first == 100 && listed[0].last == 200 && listed[0].is_stale));
    CHECK(failures.list(150 + UpstreamFailures::k_lifetime).size() == 1);

    for (int i = 0; i < 1000; ++i) {
        failures.add(std::to_string(i), "refused", false, 300 + i);
    }
    CHECK(failures.list(2000).size() == UpstreamFailures::k_capacity);
    CHECK(failures.list(2000).back().url == "800");
}

} // namespace mirror::serve
