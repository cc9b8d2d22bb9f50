#include "mirror/net/http/header_watch.hpp"
#include "mirror/net/policy/logins.hpp"
#include "test.hpp"

namespace mirror::http {
namespace {

/// True if code that has read `first` in that way would have found the same in `second`.
bool is_alike(Headers first, const Headers& second, const std::function<void(Headers)>& read) {
    const auto watch = std::make_shared<HeaderWatch>();
    first.report_to(watch);
    read(first);
    const auto selector = watch->take();
    std::string left;
    std::string right;
    selector.select(first, left);
    selector.select(second, right);
    return left == right;
}

} // namespace

TEST_CASE("requests are alike if they agree in the headers that were read") {
    const auto read = [](const Headers& copy) { return copy.get("accept").empty() || copy.has("Range"); };
    CHECK(is_alike({{"Accept", "a"}, {"X-Id", "1"}}, {{"User-Agent", "b"}, {"Accept", "a"}}, read));
    CHECK_FALSE(is_alike({{"Accept", "a"}}, {{"Accept", "b"}}, read));
    CHECK_FALSE(is_alike({{"Accept", "a"}}, {{"Accept", "a"}, {"RANGE", ""}}, read));
    CHECK_FALSE(is_alike({{"Accept", "a"}}, {{"Accept", "a"}, {"Accept", "a"}}, read));
}

TEST_CASE("code that goes through all headers depends on all") {
    CHECK_FALSE(is_alike({{"X-Id", "1"}}, {{"X-Id", "2"}}, [](const Headers& copy) { copy.serialize(); }));
}

TEST_CASE("a test of the headers depends on which pass it, and not on their values") {
    const auto read = [](const Headers& copy) { return copy.has(policy::is_login); };
    CHECK(is_alike({{"Authorization", "a"}}, {{"Authorization", "b"}, {"X-Id", "1"}}, read));
    CHECK(is_alike({}, {{"Cookie", "__cf_bm=1"}}, read));
    CHECK_FALSE(is_alike({}, {{"Cookie", "session=1"}}, read));
}

} // namespace mirror::http
