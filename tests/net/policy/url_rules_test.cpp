#include "mirror/net/policy/url_rules.hpp"

#include "test.hpp"

namespace mirror::policy {
namespace {

bool denies(const char* glob, const char* url) {
    UrlRules rules;
    rules.deny(glob);
    return rules.refusal(test::url(url)).has_value();
}

bool allows(const char* glob, const char* url) {
    UrlRules rules;
    rules.allow(glob);
    return !rules.refusal(test::url(url));
}

TEST_CASE("a denial holds for every spelling") {
    for (const auto* glob : {"files.test/dir/a.bin", "https://Files.test:443/dir/a.%62in", "*.bin",
                             "files.test", "files.test/dir/", "*/dir/*"}) {
        for (const auto* url : {"https://files.test/dir/a.bin", "http://user@FILES.test.:80/dir/a.bin#x",
                                "https://files.test:8443/dir/a.bin", "https://files.test/dir/a.bin?x=1",
                                "https://files.test//dir/./x/../a.bin", "https://files.test/dir%2Fa.%62in",
                                "https://files.test/x/%2e%2e/DIR/a.bin;v=1", "https://files.test/dir/a.bin/",
                                "ftp://files.test/dir%5Ca.bin"}) {
            CAPTURE(glob, url);
            CHECK(denies(glob, url));
        }
        CHECK_FALSE(denies(glob, "https://other.test/a.txt"));
    }
}

TEST_CASE("a denial knows addresses, archives and schemes") {
    CHECK(denies("10.0.0.1", "http://0x0a000001/a"));
    CHECK(denies("[fd00::1]/*", "http://[fd00::1]:8080/a"));
    CHECK(denies("github.com/acme/*", "https://codeload.github.com/acme/tool/tar.gz/v1"));
    CHECK(denies("http://*", "http://files.test/a"));
    CHECK_FALSE(denies("http://*", "https://files.test/a"));
    CHECK_FALSE(denies("files.test", "https://files.test.other.test/files.test"));
    CHECK_FALSE(denies("files.test:8443/*", "https://files.test/a"));
}

TEST_CASE("an allowance admits nothing that only looks like its URL") {
    CHECK(allows("*.lab.test/*.bin", "https://a.lab.test/x/a.%62in?download=1"));
    CHECK(allows("*.whl", "https://files.test/a.whl"));
    CHECK(allows("files.test/get?id=*", "https://files.test/get?id=1"));
    CHECK(allows("github.com/acme/*", "https://codeload.github.com/acme/tool/tar.gz/v1"));
    for (const auto* url : {"https://other.test/a.lab.test/a.bin", "https://a.lab.test/secret?x=.bin",
                            "https://a.lab.test/secret;.bin", "https://a.lab.test:8443/a.bin"}) {
        CAPTURE(url);
        CHECK_FALSE(allows("*.lab.test/*.bin", url));
    }
    CHECK_FALSE(allows("*.lab.test", "https://other.test/a.lab.test"));
    CHECK_FALSE(allows("files.test/open/*", "https://files.test/open/%2e%2e/secret"));
    CHECK_FALSE(allows("files.test/open/*", "https://files.test/secret/../open/a"));
}

TEST_CASE("a denial outranks an allowance, and a tunnel needs all of its site") {
    UrlRules rules;
    rules.allow("*.test");
    rules.allow("part.example/open/*");
    rules.deny("files.test/secret/*");
    rules.deny("*/*.exe");
    CHECK(rules.refusal(test::url("https://files.test/secret/a")));
    CHECK_FALSE(rules.refusal(test::url("https://files.test/a")));
    CHECK(rules.tunnel_refusal(test::url("https://files.test")));
    CHECK(rules.tunnel_refusal(test::url("https://part.example")));
    CHECK_FALSE(rules.tunnel_refusal(test::url("https://bank.test")));
}

} // namespace
} // namespace mirror::policy
