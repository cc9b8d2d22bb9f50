#include "mirror/serve/route.hpp"
#include "test.hpp"

namespace mirror::serve {
namespace {

using test::url;

std::string route(const char* target, const char* host, const std::optional<util::Url>& tunnel = {}) {
    http::Request request;
    request.target = target;
    request.headers.add("Host", host);
    try {
        const auto found = find_route(request, tunnel, url("http://10.0.0.5:3143"));
        const util::Strings kinds = {"mirrored ", "fetch ", "page "};
        return kinds.at(static_cast<std::size_t>(found.kind)) + found.url.str();
    } catch (const http::BadMessage& error) {
        return std::to_string(error.status);
    }
}

} // namespace

TEST_CASE("each form of request finds its URL") {
    CHECK(route("https://h/a?b", "other") == "mirrored https://h/a?b");
    CHECK(route("/fetch/h:8443/a?b", "box") == "fetch https://h:8443/a?b");
    CHECK(route("/env.sh", "Box:3143") == "page http://box:3143/env.sh");
    CHECK(route("/env.sh", "") == "page http://10.0.0.5:3143/env.sh");
    CHECK(route("http://10.0.0.5:3143/healthz", "") == "page http://10.0.0.5:3143/healthz");
}

TEST_CASE("inside a tunnel, the CONNECT target decides the site") {
    CHECK(route("/env.sh", "other", url("https://h")) == "mirrored https://h/env.sh");
    CHECK(route("http://other/a", "other", url("https://h")) == "mirrored https://h/a");
}

TEST_CASE("the reserved host is the daemon itself, but for git's rewritten URLs") {
    CHECK(route("/healthz", "", url("https://mirror.invalid")) == "page http://10.0.0.5:3143/healthz");
    CHECK(route("http://mirror.invalid/healthz", "") == "page http://10.0.0.5:3143/healthz");
    CHECK(route("http://mirror.invalid/git/h/a/b/info/refs", "") == "mirrored https://h/a/b/info/refs");
}

TEST_CASE("a Host that is not a host name is refused") {
    for (const auto* host : {"x';id;'", "$(id)", "a/b", "a@b", "a b", "a, b", "a:port"}) {
        CHECK(route("/env.sh", host) == "400");
    }
    CHECK(route("/fetch/../etc/passwd", "box") == "400");
    CHECK(route("*", "box") == "400");
}

} // namespace mirror::serve
