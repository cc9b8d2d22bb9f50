#include "mirror/net/upstream/netrc.hpp"
#include "mirror/net/upstream/settings.hpp"
#include "mirror/util/jobs.hpp"
#include "test.hpp"

namespace mirror::upstream {

TEST_CASE("the environment chooses the proxy") {
    util::Environment environment;
    environment.set("https_proxy", "lower:1");
    environment.set("HTTPS_PROXY", "http://upper:2");
    environment.set("ALL_PROXY", "http://all:3/");
    environment.set("no_proxy", ".corp.example, 10.0.0.0/8,*.lab,box:8443");
    const auto proxy = [&](const char* url) {
        const auto chosen = proxy_for(test::url(url), environment);
        return chosen ? chosen->authority() : "direct";
    };
    CHECK(proxy("https://h/") == "lower:1");
    CHECK(proxy("http://h/") == "all:3");
    CHECK(proxy("https://notcorp.example/") == "lower:1");
    CHECK(proxy("https://box/") == "lower:1");
    for (const auto* url : {"https://corp.example/", "https://a.corp.example/", "http://10.1.2.3/",
                            "http://a.lab/", "https://box:8443/"}) {
        CHECK(proxy(url) == "direct");
    }
    environment.set("https_proxy", "socks5h://me:pw@h");
    CHECK(proxy("https://h/") == "h:1080");
    environment.set("https_proxy", "socks4://me:pw@h:1");
    CHECK(test::error_of([&] { proxy("https://h/"); }) == "cannot use the proxy socks4://h:1");
}

TEST_CASE("a .netrc login goes to its own machine only") {
    constexpr std::string_view k_netrc =
        "# machine c\nmachine a login one password \"p w\\\"\"\n"
        "macdef init\nmachine c\n\nmachine B\n password machine\n login two\n"
        "default login any password any";
    CHECK(netrc_credentials(k_netrc, "a") == "one:p w\"");
    CHECK(netrc_credentials(k_netrc, "b") == "two:machine");
    CHECK_FALSE(netrc_credentials(k_netrc, "c"));
}

TEST_CASE("only transient failures are retried, and not for ever") {
    int attempts = 0;
    const auto attempt = [&] {
        throw util::Error("no", {},
                          ++attempts == 1 ? util::Error::Kind::transient : util::Error::Kind::permanent);
    };
    CHECK(test::error_of([&] { util::Retrier({}, [](const util::Error&) {}).run(attempt); }) == "no");
    CHECK(attempts == 2);
    CHECK((util::retry_delay(2, false) > util::retry_delay(1, false)));
    CHECK_FALSE(util::retry_delay(6, false));
    CHECK(util::retry_delay(7, true).has_value());
    CHECK_FALSE(util::retry_delay(8, true));
}

} // namespace mirror::upstream
