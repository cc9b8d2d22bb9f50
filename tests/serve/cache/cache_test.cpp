#include "mirror/serve/cache/cache_snapshot.hpp"
#include "mirror/serve/cache/engine.hpp"
#include "mirror/serve/offline/mode.hpp"
#include "serve/daemon_fixture.hpp"

namespace mirror::cache {

namespace {

constexpr const char* k_url = "http://h/a";

http::Headers fresh_for(int seconds) {
    return {{"Cache-Control", "max-age=" + std::to_string(seconds)}, {"ETag", "\"1\""}};
}

struct CacheFixture : test::DaemonFixture {
    CacheFixture() {
        serve({store, {}, true},
              [this](auto handlers) { return engine.make_mode(Options(), fake, std::move(handlers)); });
    }
    ~CacheFixture() {
        engine.stop();
        stop();
    }

    void go_offline() {
        serve({store, {}, true},
              [this](auto handlers) { return offline::make_mode(*server, std::move(handlers)); });
    }

    void damage_the_entry() {
        store.cache.entries.commit();
        const auto body = util::entries_of(store.root() / "cache/files").at(0);
        fs::remove(body);
        util::write_file(body, "ONE");
    }

    Engine engine{store, *server, scratch.path(), traffic.steps, on_problem};
};

} // namespace

TEST_CASE_METHOD(CacheFixture, "a fresh response is fetched once, and serves ranges") {
    fake->script({{200, fresh_for(600), "one"}});
    CHECK(ask(k_url).head.headers.get("Cache-Status") == "mirror; fwd=uri-miss; fwd-status=200; stored");
    const auto again = ask(k_url, {{"Range", "bytes=1-"}});
    CHECK(again.body == "ne");
    CHECK(again.head.headers.get("Cache-Status") == "mirror; hit");
    CHECK(fake->requests().size() == 1);
}

TEST_CASE_METHOD(CacheFixture, "an old response is revalidated, and served stale when the link is down") {
    fake->script({{200, fresh_for(0), "one"}, {304, fresh_for(0)}});
    ask(k_url);
    CHECK(ask(k_url).body == "one");
    CHECK(fake->requests().at(1).headers.get("If-None-Match") == "\"1\"");
    const auto stale = ask(k_url);
    CHECK(stale.body == "one");
    CHECK(stale.head.headers.get("Cache-Status") == "mirror; hit; detail=stale");
}

TEST_CASE_METHOD(CacheFixture, "what was fetched with a login is not kept") {
    fake->script({{200, fresh_for(600), "mine"}});
    CHECK(ask(k_url, {{"Authorization", "Bearer x"}}).body == "mine");
    CHECK(ask(k_url).head.status == 502);
}

TEST_CASE_METHOD(CacheFixture, "a write to a URL drops its entry") {
    fake->script({{200, fresh_for(600), "one"}, {204}, {200, fresh_for(600), "two"}});
    ask(k_url);
    CHECK(ask(k_url, {}, "DELETE").head.status == 204);
    CHECK(ask(k_url).body == "two");
}

TEST_CASE_METHOD(CacheFixture, "a fill that breaks is resumed, or else is cut and not kept") {
    fake->script({{200, fresh_for(600), "abcdef", 2}});
    SECTION("the same file") {
        fake->script({{206, {{"ETag", "\"1\""}, {"Content-Range", "bytes 2-5/6"}}, "cdef"}});
        CHECK(ask(k_url).body == "abcdef");
        CHECK(store.cache.entries.all().at(0).sha256 == util::sha256_hex("abcdef"));
    }
    SECTION("another") {
        fake->script({{206, {{"ETag", "\"2\""}, {"Content-Range", "bytes 2-5/6"}}, "WXYZ"}});
        CHECK_THROWS_AS(ask(k_url), upstream::Failure);
        CHECK(store.cache.entries.all().empty());
    }
}

TEST_CASE_METHOD(CacheFixture, "a fill with a weak ETag is never resumed") {
    http::Headers headers = {{"ETag", "W/\"1\""}, {"Last-Modified", "Thu, 01 Jan 2015 00:00:00 GMT"}};
    fake->script({{200, headers, "abcdef", 2}});
    headers.add("Content-Range", "bytes 2-5/6");
    fake->script({{206, headers, "WXYZ"}});
    CHECK_THROWS_AS(ask(k_url), upstream::Failure);
    CHECK(store.cache.entries.all().empty());
}

TEST_CASE_METHOD(CacheFixture, "offline, a damaged entry gives way to a sound one under another spelling") {
    fake->script({{200, fresh_for(600), "one"}, {200, fresh_for(600), "one"}});
    ask(k_url);
    damage_the_entry();
    ask("http://mirror.invalid/fetch/h/a");
    go_offline();
    CHECK(ask(k_url).body == "one");
}

TEST_CASE_METHOD(CacheFixture, "a damaged entry is a failure, and never a miss") {
    fake->script({{200, fresh_for(600), "one"}, {200, fresh_for(600), "one"}});
    ask(k_url);
    damage_the_entry();
    SECTION("a cache says so once, and fetches it again") {
        CHECK(ask(k_url).body == "one");
        CHECK(util::split(problems(), '\n').size() == 3);
    }
    SECTION("offline, the client is told") {
        go_offline();
        CHECK(ask(k_url).head.status == 500);
        CHECK(ask("http://h/other").head.status == 404);
    }
    CHECK(problems().starts_with("the cached copy of http://h/a is damaged: its stored bytes do not match"));
}

TEST_CASE_METHOD(CacheFixture, "a package that an index listed is listed offline, and exported as its own") {
    fake->script(
        {{200, {}, "<a href=/files/My_Lib-1.0-py3-none-any.whl>"}, {200, {{"X-Private", "1"}}, "wheel"}});
    ask("http://h/simple/my-lib/");
    ask("http://h/files/My_Lib-1.0-py3-none-any.whl");
    go_offline();
    CHECK(util::contains(ask("http://h/simple/my-lib/").body, "#sha256=" + util::sha256_hex("wheel")));

    store.cache.entries.commit();
    test::SilentProgress progress;
    CacheSnapshot exported(store, "warm", progress);
    const auto& file = exported.snapshot().files.at(0);
    CHECK(file.package.value().key() == "pypi:my-lib");
    CHECK(file.package.value().source == "http://h/simple/");
    CHECK_FALSE(file.headers.has("X-Private"));
    CHECK(exported.open_file(file, store::Check::digest).length == 5);
}

} // namespace mirror::cache
