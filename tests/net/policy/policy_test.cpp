#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"
#include "test.hpp"

namespace mirror::policy {
namespace {

constexpr http::Time k_then = 784'111'777; // Sun, 06 Nov 1994 08:49:37 GMT
constexpr Seconds k_day = 86'400;

http::Headers headers(const char* text) {
    return http::Headers::parse(text);
}

TimedResponse stored(const char* text, int status = 200) {
    return {{status, {}, headers(text)}, k_then, k_then};
}

Seconds lifetime(const char* text, const char* url = "https://h/a", int status = 200) {
    return lifetime_of(
        stored(text, status),
        freshness_rule_for(test::url(url), ecosystems::classify(test::url(url)), {{"h/ruled/*", 7}}));
}

} // namespace

TEST_CASE("dates are read in three forms and no looser one") {
    for (const auto* text : {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                             "Sun Nov  6 08:49:37 1994", "SUN, 06 nov 1994 08:49:37 gmt"}) {
        CHECK(http::parse_date(text) == k_then);
    }
    for (const auto* text : {"", "0", "Sun, 06 Nov 1994 08:49:37 UTC", "Sun, 06 Nov 94 08:49:37 GMT",
                             "Sun, 06 Nov 1994 8:49:37 GMT", "Sun, 31 Nov 1994 08:49:37 GMT"}) {
        CHECK_FALSE(http::parse_date(text));
    }
}

TEST_CASE("a lifetime comes from s-maxage, max-age, Expires or the last change") {
    CHECK(lifetime("Cache-Control: max-age=5, S-MAXAGE=\"9\"") == 9);
    CHECK(lifetime("Cache-Control: note=\"a, max-age=1\", max-age=005\nExpires: 0") == 5);
    CHECK(lifetime("Cache-Control: max-age=-5") == 0);
    CHECK(lifetime("Cache-Control: max-age=5, no-cache") == 0);
    CHECK(lifetime("Cache-Control: max-age=99999999999999999999") == 1L << 31);
    CHECK(lifetime("Expires: Sun, 06 Nov 1994 08:50:37 GMT") == 60);
    const auto* changed = "Last-Modified: Sun, 06 Nov 1994 08:39:37 GMT";
    CHECK(lifetime(changed) == 60);
    CHECK(lifetime(changed, "https://h/a", 403) == 0);
    CHECK(lifetime(changed, "https://h/debian/dists/stable/InRelease") == 0);
    CHECK(lifetime(changed, "https://h/simple/six/") == 0);
    CHECK(lifetime(changed, "https://h/root/pypi/+simple/six/") == 0);
    CHECK(lifetime("Last-Modified: Sun, 06 Nov 1984 08:39:37 GMT") == k_day);
}

TEST_CASE("rules cover what rarely changes, but not pages, errors or moving names") {
    CHECK(lifetime("Cache-Control: no-cache", "https://h/a-1-py3-none-any.whl") == 30 * k_day);
    CHECK(lifetime("", "https://h/o/r/archive/0123456789012345678901234567890123456789.tar.gz") ==
          30 * k_day);
    CHECK(lifetime("", "https://h/o/r/releases/download/v1/a.deb") == k_day);
    CHECK(lifetime("Cache-Control: max-age=60\nContent-Type: text/html", "https://h/ruled/a") == 7);
    CHECK(lifetime("Content-Type: text/html", "https://h/a.deb") == 0);
    CHECK(lifetime("", "https://h/a.deb", 404) == 0);
    for (const auto* url : {"https://h/tool_current_amd64.deb", "https://h/latest/a.whl",
                            "https://h/a.whl?v=1", "https://h/o/r/archive/main.tar.gz"}) {
        CHECK(lifetime("", url) == 0);
    }
}

TEST_CASE("a signed link's own freshness says little of the URL that led to it") {
    auto followed = stored("Cache-Control: max-age=31536000");
    followed.is_redirected = true;
    CHECK(lifetime_of(followed, {}) == 600);
}

TEST_CASE("age counts the time upstream, on the way and here") {
    auto slow = stored("Age: 10, 99");
    slow.requested -= 2;
    CHECK(age_of(slow, k_then + 5) == 17);
    CHECK(age_of(stored("Age: 1.5\nDate: Sun, 06 Nov 1994 08:49:07 GMT"), k_then) == 30);
}

TEST_CASE("a request may ask for fresher or accept staler") {
    const auto usable = [](const char* request, Seconds later,
                           const char* response = "Cache-Control: max-age=100") {
        return is_usable(stored(response), {}, headers(request), k_then + later);
    };
    CHECK(usable("", 99));
    CHECK_FALSE(usable("", 100));
    CHECK_FALSE(usable("", -1));
    CHECK_FALSE(usable("Cache-Control: max-age=0", 0));
    CHECK_FALSE(usable("Cache-Control: max-age=10", 11));
    CHECK_FALSE(usable("Cache-Control: min-fresh=60", 50));
    CHECK_FALSE(usable("Pragma: no-cache", 0));
    CHECK(usable("Cache-Control: max-stale=60", 150));
    CHECK_FALSE(usable("Cache-Control: max-stale=60", 161));
    CHECK_FALSE(usable("Cache-Control: max-stale", 150, "Cache-Control: max-age=100, must-revalidate"));
}

TEST_CASE("only what may be shared is stored") {
    const auto storable = [](const char* text, int status = 200) {
        return is_storable(stored(text, status).response);
    };
    CHECK(storable(""));
    CHECK(storable("Cache-Control: max-age=1", 503));
    CHECK_FALSE(storable("", 503));
    CHECK_FALSE(storable("Cache-Control: max-age=1", 206));
    CHECK_FALSE(storable("Cache-Control: PRIVATE, max-age=1"));
    CHECK_FALSE(storable("Vary: A\nVary: *"));
    CHECK_FALSE(storable("Location: /a?token=1", 302));
    CHECK(
        for_storage(headers("Connection: A\nA: 1\nB: 2\nC: 3\nSet-Cookie: 4\nCache-Control: no-cache=\"C\""))
            .serialize() == "B: 2\r\nCache-Control: no-cache=\"C\"\r\n\r\n");
}

TEST_CASE("a quote that is left open ends with its field") {
    CHECK(forbids_sharing(headers("Cache-Control: no-cache=\"a\nCache-Control: no-store")));
    CHECK_FALSE(forbids_sharing(headers("Cache-Control: a=\"b, no-store, c\"")));
}

TEST_CASE("no-cache cannot take away the headers that say what a body is") {
    const auto kept = for_storage(headers("Cache-Control: no-cache=\"A, vary, Content-Encoding\"\n"
                                          "A: 1\nVary: Accept\nContent-Encoding: gzip"));
    CHECK_FALSE(kept.has("A"));
    CHECK(kept.get("Vary") == "Accept");
    CHECK(kept.get("Content-Encoding") == "gzip");
}

TEST_CASE("variants go by the named headers, however they are spelled") {
    const auto response = headers("Vary: a, Accept-Encoding");
    const auto variant = variant_of(headers("A: 1, 2\nAccept-Encoding: gzip, br"), response);
    CHECK(selects(headers("a: 1\na: 2\nAccept-Encoding: BR,gzip\nB: 3"), response, variant));
    CHECK_FALSE(selects(headers("Accept-Encoding: gzip, br"), response, variant));
    CHECK(variant_of(headers("A:"), response) != variant_of({}, response));
}

TEST_CASE("an unsafe request voids URLs of its own site only") {
    const auto voided = invalidated_by(
        test::url("https://h/a"), stored("Location: /b\nContent-Location: https://other/c", 201).response);
    REQUIRE(voided.size() == 2);
    CHECK(voided[1].str() == "https://h/b");
    CHECK(invalidated_by(test::url("https://h/a"), stored("", 500).response).empty());
}

} // namespace mirror::policy
