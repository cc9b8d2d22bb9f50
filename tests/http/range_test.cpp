#include "mirror/http/range.hpp"
#include "test.hpp"

namespace mirror::http {
namespace {

constexpr Portion k_whole = {200, 0, 10};

Portion get(Headers headers, std::uint64_t size = 10) {
    Request request;
    request.method = "GET";
    request.headers = std::move(headers);
    return choose_portion(request, {size, "\"e\"", "date"});
}

} // namespace

TEST_CASE("one range is served") {
    CHECK(get({{"Range", "bytes=2-4"}}) == Portion{206, 2, 3});
    CHECK(get({{"range", "bytes 4-"}}) == Portion{206, 4, 6});
    CHECK(get({{"Range", "bytes=9-99999999999999999999999"}}) == Portion{206, 9, 1});
    CHECK(get({{"Range", "bytes=-3"}}) == Portion{206, 7, 3});
    CHECK(get({{"Range", "bytes=-30"}}) == Portion{206, 0, 10});
}

TEST_CASE("a range past the end cannot be satisfied") {
    CHECK(get({{"Range", "bytes=10-"}}).status == 416);
    CHECK(get({{"Range", "bytes=-0"}}).status == 416);
    CHECK(get({{"Range", "bytes=0-"}}, 0).status == 416);
}

TEST_CASE("any other Range header is ignored") {
    for (const auto* range : {"bytes=4-2", "bytes=0-1,4-5", "lines=1-2", "bytes=-", "bytes=a-", "bytes=1"}) {
        CAPTURE(range);
        CHECK(get({{"Range", range}}) == k_whole);
    }
}

TEST_CASE("conditions") {
    CHECK(get({{"If-None-Match", "\"x\", W/\"e\""}}).status == 304);
    CHECK(get({{"If-None-Match", "\"x\""}, {"If-Modified-Since", "date"}}) == k_whole);
    CHECK(get({{"If-Modified-Since", "date"}}).status == 304);
    CHECK(get({{"If-Match", "W/\"e\""}}).status == 412);
    CHECK(get({{"If-Match", "*"}}) == k_whole);
    CHECK(get({{"If-Range", "\"e\""}, {"Range", "bytes=1-"}}).status == 206);
    CHECK(get({{"If-Range", "W/\"e\""}, {"Range", "bytes=1-"}}) == k_whole);
}

TEST_CASE("a header's value cannot start another header") {
    CHECK(Headers({{"A", "b\r\nC: d"}}).serialize() == "A: b\\x0d\\x0aC: d\r\n\r\n");
}

} // namespace mirror::http
