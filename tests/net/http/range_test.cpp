#include "mirror/net/http/range.hpp"
#include "seeded.hpp"
#include "test.hpp"

#include <fmt/core.h>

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

TEST_CASE("any range is that slice") {
    for (std::uint64_t seed = 0; seed < 3000; ++seed) {
        test::Dice dice(seed);
        // A window of positions, far into a file that may be larger than any integer but the widest.
        const auto base = dice.one_of<std::uint64_t>({0, 0, INT32_MAX - 8, UINT32_MAX - 8ULL, INT64_MAX - 8});
        const auto size = base + 1 + dice.below(16);
        const auto first = base + dice.below(20);
        const auto count = dice.below(20);
        const auto form = dice.below(3);
        const auto range = form == 0   ? fmt::format("bytes={}-{}", first, first + count)
                           : form == 1 ? fmt::format("bytes={}-", first)
                                       : fmt::format("bytes=-{}", count);
        CAPTURE(seed, size, range);
        std::vector<std::uint64_t> slice;
        for (auto at = base - std::min<std::uint64_t>(base, 20); at < size; ++at) {
            if (form == 2 ? size - at <= count : at >= first && (form == 1 || at <= first + count)) {
                slice.push_back(at);
            }
        }
        const auto portion = get({{"Range", range}}, size);
        REQUIRE(portion == (slice.empty() ? Portion{416} : Portion{206, slice.front(), slice.size()}));
        Response response;
        describe_portion(response, portion, size);
        REQUIRE(response.headers.get("Content-Range") ==
                (slice.empty() ? fmt::format("bytes */{}", size)
                               : fmt::format("bytes {}-{}/{}", slice.front(), slice.back(), size)));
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
