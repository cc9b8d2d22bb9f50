#include "mirror/serve/offline/mode.hpp"
#include "mirror/serve/record/pinned_manifest.hpp"
#include "mirror/serve/record/recording.hpp"
#include "serve/daemon_fixture.hpp"

namespace mirror::record {

namespace {

struct RecordingFixture : test::DaemonFixture {
    RecordingFixture() {
        serve(serve::Holdings::none(store),
              [this](auto handlers) { return recording.make_mode(*server, std::move(handlers)); });
    }
    ~RecordingFixture() { stop(); }

    /// Commits the recording, and serves it offline.
    model::Snapshot replay() {
        recording.finish_downloads([] { return true; });
        model::Snapshot snapshot;
        snapshot.name = "recorded";
        test::SilentProgress progress;
        recording.finish(snapshot, progress);
        recording.commit(snapshot);
        serve({store, {}, false},
              [this](auto handlers) { return offline::make_mode(*server, std::move(handlers)); });
        return snapshot;
    }

    test::SilentProgress silence;
    Recording recording{store, fake, "machine private login me password pw", silence};
};

} // namespace

TEST_CASE_METHOD(RecordingFixture, "a replay repeats redirects, headers and errors, but no cookie") {
    fake->script({{301, {{"Location", "/new"}}},
                  {200, {{"X-Build", "7"}, {"Set-Cookie", "a=b"}}, "new"},
                  {410, {}, "gone"}});
    for (const auto* url : {"http://h/old", "http://h/new", "http://h/gone"}) {
        ask(url);
    }
    const auto manifest = pinned_manifest(replay());
    CHECK(ask("http://h/old").head.headers.get("Location") == "/new");
    const auto got = ask("http://h/new");
    CHECK(got.body == "new");
    CHECK(got.head.headers.get("X-Build") == "7");
    CHECK_FALSE(got.head.headers.has("Set-Cookie"));
    CHECK(ask("http://h/gone").head.status == 410);

    REQUIRE(manifest.files.size() == 1);
    CHECK(manifest.files[0].urls.at(0).str() == "http://h/old");
    CHECK(manifest.files[0].pins.at("sha256") == util::sha256_hex("new"));
}

TEST_CASE_METHOD(RecordingFixture, "a range is recorded as the whole file, which is fetched once") {
    fake->script({{200, {}, "abcdef"}});
    CHECK(ask("http://h/a", {{"Range", "bytes=4-"}}).body == "ef");
    CHECK(ask("http://h/a").body == "abcdef");
    CHECK(fake->requests().size() == 1);
    CHECK(replay().files.at(0).size == 6);
}

TEST_CASE_METHOD(RecordingFixture, "pages that differ by Accept are replayed by Accept") {
    fake->script({{200, {}, "json"}, {200, {}, "html"}});
    ask("http://h/page", {{"Accept", "application/json"}});
    ask("http://h/page", {{"Accept", "text/html"}});
    replay();
    CHECK(ask("http://h/page", {{"Accept", "application/json"}}).body == "json");
    CHECK(ask("http://h/page", {{"Accept", "text/html"}}).body == "html");
}

TEST_CASE_METHOD(RecordingFixture, "a login is sent and flagged, and a signed link is hidden") {
    fake->script({{302, {{"Location", "/b?token=hunter2"}}}, {200, {}, "secret"}});
    CHECK(ask("http://private/a").body == "secret");
    CHECK(fake->requests().at(0).headers.get("Authorization") == http::basic_authorization("me:pw"));
    const auto snapshot = replay();
    CHECK(snapshot.files.size() == 1);
    CHECK(snapshot.fetched_with_credentials() == util::Strings{"http://private/a"});
}

TEST_CASE_METHOD(RecordingFixture, "an upload is relayed, and it and a failure are named as left out") {
    fake->script({{201}});
    CHECK(ask("http://h/upload", {}, "POST").head.status == 201);
    CHECK(ask("http://h/down").head.status == 502);
    const auto omissions = replay().omissions;
    REQUIRE(omissions.size() == 2);
    CHECK(omissions[0].what == "POST http://h/upload");
    CHECK(omissions[1].reason == "the link is down");
    CHECK(ask("http://h/down").head.status == 502);
}

} // namespace mirror::record
