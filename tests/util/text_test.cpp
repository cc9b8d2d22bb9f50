#include "mirror/util/network.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/utf8.hpp"
#include "test.hpp"

namespace mirror::util {

using test::url;

TEST_CASE("control characters are made harmless, and other text is not touched") {
    CHECK(printable("a\x1b[2J\r\nb") == "a\\x1b[2J\\x0d\\x0ab");
    CHECK(printable("\xc2\x9b") == "\\u009b");
    CHECK(printable("离线 é") == "离线 é");
    CHECK(printable_lines("a\nb\r") == "a\nb\\x0d");
}

TEST_CASE("so are changes of direction and bytes that are no character") {
    CHECK(printable("\xd8\x9c") == "\\u061c");
    CHECK(printable("\x9b \xc0\x9b \xed\xa0\x80 \xe7\xa6") == "\\x9b \\xc0\\x9b \\xed\\xa0\\x80 \\xe7\\xa6");
    CHECK(printable_message("a\nb\n  c") == "a\n  b\n  c");
    CHECK(printable_json("{\n\"é\x7f\xc2\x9b\xff\"") == "{\n\"é\\u007f\\u009b\xef\xbf\xbd\"");
}

TEST_CASE("a name in another encoding stays valid, since stores hold such names") {
    CHECK(is_plain_name("caf\xe9"));
    CHECK_FALSE(is_plain_name("a\xc2\x9b"));
}

TEST_CASE("numbers are digits and nothing else") {
    CHECK(parse_number("18446744073709551615") == UINT64_MAX);
    for (const auto* text : {"", "-1", "+1", " 1", "1x", "18446744073709551616"}) {
        CHECK_FALSE(parse_number(text));
    }
}

TEST_CASE("sizes and times are read with their units") {
    CHECK(parse_size("1.5 KiB") == 1536U);
    CHECK(parse_size("2gb") == 2'000'000'000U);
    CHECK(parse_size("1M") == 1U << 20U);
    for (const auto* text : {"", "GB", "-1", "1e3", "1 XB", "1.2.3", "99999999PiB"}) {
        CHECK_FALSE(parse_size(text));
    }
    CHECK(parse_duration("2h") == std::chrono::hours(2));
    CHECK_FALSE(parse_duration("2 weeks"));
}

TEST_CASE("text for people") {
    CHECK(human_size(1023) == "1023 B");
    CHECK(human_size(1536) == "1.5 KiB");
    CHECK(human_size(1024 * 1024 - 1) == "1.0 MiB");
    CHECK(human_size(UINT64_MAX) == "16.0 EiB");
    CHECK(nearest("sha265", {"sha512", "md5", "sha256"}) == "sha256");
    CHECK(nearest("ulr", {"md5", "url"}) == "url");
    CHECK(shell_quote("it's $HOME") == "'it'\\''s $HOME'");
    CHECK(shell_quote("") == "''");
}

TEST_CASE("text is decoded as editors save it") {
    using namespace std::string_view_literals;
    CHECK(decode_text("\xef\xbb\xbfx\r\ny\r") == "x\ny\n");
    CHECK(decode_text("\xff\xfex\0\xbb\x79\x3d\xd8\x00\xde"sv) == "x离😀");
    CHECK(decode_text("\xfe\xff\0x\0\xe9"sv) == "xé");
}

TEST_CASE("a URL keeps its path as written and normalises the rest") {
    CHECK(url(" HTTPS://Me:p@ss@Example.COM:443/A%2fb%7e?Q=1#top ").str() ==
          "https://example.com/A%2fb%7e?Q=1");
    CHECK(url("https://me:p@ss@example.com/").user_info == "me:p%40ss");
    CHECK(url("http://example.com:443").str() == "http://example.com:443/");
    CHECK(url("http://[::1]:8080/a").authority() == "[::1]:8080");
    CHECK(url("http://h/a b/离[1]%").path == "/a%20b/%E7%A6%BB%5B1%5D%25");
    CHECK(url("http://h?").str() == "http://h/?");
    for (const auto* text : {"", "h/a", "http://", "http://h:99999/", "http://h:0/", "http://a b/",
                             "http://../", "ssh://-o/x"}) {
        CAPTURE(text);
        CHECK_FALSE(Url::parse(text));
    }
}

TEST_CASE("references resolve as RFC 3986 has it") {
    const auto base = url("http://u@a/b/c/d;p?q");
    const std::vector<std::pair<const char*, const char*>> cases = {
        {"g", "http://a/b/c/g"},
        {"./g/", "http://a/b/c/g/"},
        {"/g", "http://a/g"},
        {"//g", "http://g/"},
        {"?y", "http://a/b/c/d;p?y"},
        {"", "http://a/b/c/d;p?q"},
        {"..", "http://a/b/"},
        {"../../../g", "http://a/g"},
        {"g?y/../x", "http://a/b/c/g?y/../x"},
        {"https://z/%2B?s=%2B%26", "https://z/%2B?s=%2B%26"}};
    for (const auto& pair : cases) {
        CHECK(base.resolve(pair.first)->str() == pair.second);
    }
    CHECK(base.resolve("/g")->user_info == "u");
    CHECK(base.resolve("//other/g")->user_info.empty());
}

TEST_CASE("networks hold the addresses under their prefix") {
    const auto network = Network::parse("172.16.0.0/12").value();
    CHECK(network.contains("172.31.255.255"));
    CHECK(network.contains("::ffff:172.16.0.1"));
    CHECK_FALSE(network.contains("172.32.0.0"));
    CHECK_FALSE(network.contains("example.com"));
    CHECK_FALSE(Network::parse("0.0.0.0/0")->contains("2001:db8::1"));
    CHECK(Network::parse("fe80::/10")->contains("fe80::1%eth0"));
    for (const auto* text : {"10.0.0.0/33", "10.0.0", "::/129", "cafe", ""}) {
        CHECK_FALSE(Network::parse(text));
    }
}

} // namespace mirror::util
