#include "fake_upstream.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "mirror/net/upstream/loopback_proxy.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::upstream {

namespace {

using Reply = test::FakeUpstream::Reply;

Reply redirect_to(const char* location, int status = 302) {
    return {status, {{"Location", location}}};
}

struct ClientFixture {
    std::string download(const util::Digests& pins = {}) {
        util::Retrier retrier({}, [](const util::Error&) {});
        result = client.download({{"GET", test::url("https://h/a")}, file, pins}, retrier);
        return util::read_file(file);
    }

    std::string header_of(std::size_t request, const char* name) const {
        return fake->requests().at(request).headers.get(name);
    }

    std::shared_ptr<test::FakeUpstream> fake = std::make_shared<test::FakeUpstream>();
    BlockingClient client{fake, BlockingClient::Access::as_user, "machine h login me password pw"};
    util::TempFolder folder;
    util::Path file = folder.path() / "a";
    Downloaded result;
};

} // namespace

TEST_CASE_METHOD(ClientFixture, "a login goes to its own site, and never over a downgrade") {
    fake->script(
        {redirect_to("/b"), redirect_to("https://other/c"), redirect_to("http://h/d"), {200, {}, "end"}});
    const auto document = client.read({"GET", test::url("https://h/a"), {{"Cookie", "c"}}});
    CHECK(document.text == "end");
    CHECK(document.url.str() == "http://h/d");
    CHECK(document.credentials);
    CHECK(header_of(1, "Authorization") == http::basic_authorization("me:pw"));
    CHECK(header_of(1, "Cookie") == "c");
    CHECK((header_of(2, "Authorization") + header_of(2, "Cookie")).empty());
    CHECK(header_of(3, "Authorization").empty());
}

TEST_CASE_METHOD(ClientFixture, "an anonymous client sends no login") {
    fake->script({redirect_to("https://you:pw@h/b"), {200}});
    BlockingClient anonymous(fake, BlockingClient::Access::anonymous, "machine h login me password pw");
    CHECK_FALSE(anonymous.read({"GET", test::url("https://me:pw@h/a")}).credentials);
    for (const auto& request : fake->requests()) {
        CHECK((request.url.user_info + request.headers.get("Authorization")).empty());
    }
}

TEST_CASE_METHOD(ClientFixture, "a 303 turns a POST into a GET, and a 307 does not") {
    fake->script({redirect_to("/b", 307), redirect_to("/c", 303), {200}});
    client.read({"POST", test::url("https://h/a"), {}, "body"});
    CHECK(fake->requests().at(1).body == "body");
    CHECK(fake->requests().at(2).method == "GET");
    CHECK_FALSE(fake->requests().at(2).body);
}

TEST_CASE_METHOD(ClientFixture, "a status becomes the cause of the error") {
    using Cause = util::Error::Cause;
    const auto [status, cause] = GENERATE(
        table<int, Cause>({{401, Cause::login_required}, {404, Cause::not_found}, {403, Cause::other}}));
    fake->script({{status}});
    std::optional<util::Error> error;
    try {
        client.read({"GET", test::url("https://h/a")});
    } catch (const util::Error& caught) {
        error = caught.about("the thing");
    }
    CHECK(error.value().cause() == cause);
}

TEST_CASE_METHOD(ClientFixture, "a download goes on from each break") {
    fake->script({{200, {{"ETag", "\"1\""}}, "abcdef", 2},
                  {206, {{"ETag", "\"1\""}, {"Content-Range", "bytes 2-3/6"}}, "cd"},
                  {206, {{"ETag", "\"1\""}, {"Content-Range", "bytes 4-5/6"}}, "ef"}});
    CHECK(download() == "abcdef");
    CHECK(result.resumed);
    CHECK(header_of(1, "If-Range") == "\"1\"");
    CHECK(header_of(2, "Range") == "bytes=4-");
}

TEST_CASE_METHOD(ClientFixture, "the rest of another file is never joined on") {
    const auto headers = GENERATE(
        http::Headers{{"ETag", "\"2\""}, {"Content-Range", "bytes 2-5/6"}},
        http::Headers{{"Content-Range", "bytes 2-5/6"}},
        http::Headers{{"ETag", "\"1\""}, {"Content-Range", "bytes 1-4/6"}},
        http::Headers{{"ETag", "\"1\""}, {"Content-Range", "bytes 2-5/7"}},
        http::Headers{{"ETag", "\"1\""}, {"Content-Range", "bytes 2-5/6"}, {"Content-Encoding", "gzip"}});
    fake->script({{200, {{"ETag", "\"1\""}}, "abcdef", 2}, {206, headers, "WXYZ"}, {200, {}, "UVWXYZ"}});
    CHECK(download() == "UVWXYZ");
    CHECK_FALSE(result.resumed);
}

TEST_CASE_METHOD(ClientFixture, "with no validator, only a pinned download is resumed") {
    fake->script({{200, {}, "abcdef", 2}});
    SECTION("pinned") {
        fake->script({{206, {{"Content-Range", "bytes 2-5/6"}}, "cdef"}});
        CHECK(download({{"sha256", util::sha256_hex("abcdef")}}) == "abcdef");
    }
    SECTION("not pinned") {
        fake->script({{200, {}, "abcdef"}});
        CHECK(download() == "abcdef");
        CHECK(header_of(1, "Range").empty());
    }
}

TEST_CASE_METHOD(ClientFixture,
                 "the loopback proxy serves the holder of a ticket, in either form, and nobody else") {
    http::Server server(1, [](const std::exception&) {});
    const LoopbackProxy proxy(server);
    server.start();
    const LoopbackProxy::Route route = {fake, [](Request&) {},
                                        [](const util::Url&, const Failure&) { return 418; }};
    std::optional<LoopbackProxy::Ticket> ticket(std::in_place, proxy, route);
    util::Environment environment;
    environment.set("http_proxy", ticket->proxy_url());
    BlockingClient through(environment);
    BlockingClient direct{util::Environment()};
    const Request plain = {"GET", test::url("http://site.test/a"), {{"Authorization", "secret"}}};
    const Request prefixed = {"GET", test::url(ticket->prefix_for("https") + "site.test/a")};

    fake->script({{200, {}, "one"},
                  redirect_to("https://moved.test/b"),
                  {200, {}, "two"},
                  redirect_to("http://site.test/a")});
    CHECK(through.read(plain).text == "one");
    CHECK((header_of(0, "Authorization") + header_of(0, "Proxy-Authorization")).empty());
    CHECK(direct.read(prefixed).text == "two");
    CHECK(fake->requests().at(2).url.str() == "https://moved.test/b");
    CHECK(util::contains(test::error_of([&] { direct.read(prefixed); }), "418"));

    ticket.reset();
    CHECK(util::contains(test::error_of([&] { through.read(plain); }), "407"));
    CHECK(util::contains(test::error_of([&] { direct.read(prefixed); }), "403"));
    CHECK(fake->requests().size() == 4);
}

} // namespace mirror::upstream
