#include "mirror/store/storage/s3_storage.hpp"

#include "contents.hpp"
#include "fake_upstream.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/jobs.hpp"

#include <boost/asio/io_context.hpp>
#include <fmt/core.h>

namespace mirror::store {
namespace {

using S3Reply = test::FakeUpstream::Reply;

/// An object's mark is random, so this adds that of the first request to any reply that asks for it.
struct MarkingUpstream : test::FakeUpstream {
    http::Task<std::unique_ptr<upstream::Response>> send(const upstream::Request& request) override {
        auto response = co_await FakeUpstream::send(request);
        if (constexpr const char* k_mark = "x-amz-meta-mirror-upload";
            response->head.headers.get(k_mark) == "ours") {
            response->head.headers.set(k_mark, requests().front().headers.get(k_mark));
        }
        co_return response;
    }
};

struct ScriptedS3 {
    ScriptedS3() {
        util::Environment environment;
        environment.set("AWS_ENDPOINT_URL", "http://store.test");
        environment.set("AWS_ACCESS_KEY_ID", "HUSHID");
        environment.set("AWS_SECRET_ACCESS_KEY", "HUSH/secret");
        environment.set("AWS_SESSION_TOKEN", "HUSH+token");
        storage = open_s3_storage("s3://lab/p", environment, Patience::daemon, server);
    }

    static S3Reply refusal(int status, std::string_view code, std::string_view more = "") {
        return {status, {}, fmt::format("<Error><Code>{}</Code>{}</Error>", code, more)};
    }

    static S3Reply object(std::string body, const std::string& range = "",
                          const std::string& etag = "\"1\"") {
        S3Reply reply = {range.empty() ? 200 : 206,
                         {{"ETag", etag}, {"Last-Modified", http::format_date(1000)}},
                         std::move(body)};
        if (!range.empty()) {
            reply.headers.set("Content-Range", "bytes " + range);
        }
        return reply;
    }

    static S3Reply broken(S3Reply reply, std::size_t after) {
        reply.cut_after = after;
        return reply;
    }

    /// Puts an object of two parts, whose creation succeeds.
    void put_in_parts(const std::vector<S3Reply>& replies) const {
        server->script(
            {{200,
              {},
              "<InitiateMultipartUploadResult><UploadId>u+1</UploadId></InitiateMultipartUploadResult>"}});
        server->script(replies);
        storage->put("k", test::slice_of(std::string(17 * test::k_mib, 'x')));
    }

    std::string methods() const {
        util::Strings names;
        for (const auto& request : server->requests()) {
            names.push_back(request.method);
        }
        return util::join(names, " ");
    }

    std::shared_ptr<MarkingUpstream> server = std::make_shared<MarkingUpstream>();
    std::unique_ptr<Storage> storage;
    const S3Reply stored = object("");
    const S3Reply completed = {200, {}, "  <CompleteMultipartUploadResult/>"};
};

TEST_CASE_METHOD(ScriptedS3, "S3's passing failures are retried") {
    for (const auto& failure : {refusal(503, "SlowDown"), refusal(400, "RequestTimeout"), S3Reply{429},
                                S3Reply{502, {}, "<html>"}}) {
        server->script({failure, object("bytes")});
        CHECK(test::read_object(*storage, "k") == "bytes");
    }
}

TEST_CASE_METHOD(ScriptedS3, "an unreachable S3 server is a transient failure") {
    const auto error = test::thrown_by([&] { storage->stat("k"); });
    CHECK(error.what() ==
          std::string("cannot reach the bucket s3://lab/p at http://store.test: the link is down"));
    CHECK(error.kind() == util::Error::Kind::transient);
}

TEST_CASE_METHOD(ScriptedS3, "a read from S3 resumes where it broke off") {
    server->script({broken(object("234567", "2-7/10"), 2)});
    SECTION("with a range") {
        server->script({object("45", "4-5/10"), object("67", "6-7/10")});
        CHECK(test::read_object(*storage, "k", {2, 6}) == "234567");
        CHECK(server->requests().at(1).headers.get("Range") == "bytes=4-7");
    }
    SECTION("from a server that ignores the range") {
        server->script({broken(object("0123456789"), 3), object("0123456789")});
        CHECK(test::read_object(*storage, "k", {2, 6}) == "234567");
    }
    SECTION("but not in another object") {
        for (const auto& reply :
             {object("wxyz", "4-7/10", "\"2\""), refusal(404, "NoSuchKey"), refusal(416, "InvalidRange")}) {
            server->script({reply, broken(object("234567", "2-7/10"), 2)});
            CHECK(test::error_of([&] { test::read_object(*storage, "k", {2, 6}); }).starts_with("k changed"));
        }
    }
}

TEST_CASE_METHOD(ScriptedS3, "a read from S3 takes no bytes but those it asked for") {
    server->script({object("0123"), object("89", "8-9/10"), object("0123", "0-3/10")});
    CHECK(test::read_object(*storage, "k", {9, 2}).empty());
    CHECK(test::read_object(*storage, "k", {2, 2}) == "23");

    auto compressed = object("bytes");
    compressed.headers.set("Content-Encoding", "gzip");
    server->script({compressed});
    CHECK(util::contains(test::error_of([&] { test::read_object(*storage, "k"); }), "Content-Encoding"));
    CHECK(server->requests().back().headers.get("Accept-Encoding") == "identity");
}

TEST_CASE_METHOD(ScriptedS3, "each of S3's refusals is permanent, has its own words and shows no key") {
    const auto dated = [](S3Reply reply, http::Time offset) {
        reply.headers.set("Date", http::format_date(http::now() + offset));
        return reply;
    };
    const std::string echo = "<Message>HUSHID HUSH/secret HUSH+token HUSH%2Btoken</Message>";
    const std::vector<std::pair<S3Reply, std::string>> cases = {
        {refusal(403, "InvalidAccessKeyId", echo), "keys from AWS_ACCESS_KEY_ID: it does not know"},
        {refusal(403, "SignatureDoesNotMatch", echo), "keys from AWS_ACCESS_KEY_ID: the secret"},
        {refusal(400, "ExpiredToken", echo), "has expired"},
        {dated(refusal(403, "AccessDenied", echo), 60), "denied, so mirror cannot read k"},
        {refusal(404, "NoSuchBucket"), "does not exist"},
        {{301, {{"x-amz-bucket-region", "eu-west-1"}}}, "AWS_REGION=eu-west-1"},
        {refusal(400, "AuthorizationHeaderMalformed", "<Region>garage</Region>"),
         "region garage, not us-east-1"},
        {refusal(403, "RequestTimeTooSkewed"), "clock is too far from"},
        {dated(refusal(403, "AccessDenied"), 3600), "clock is 60 minutes behind"},
        {dated({403}, -1200), "clock is 20 minutes ahead of"},
        {{404, {}, "<html>Not Found</html>"}, "not an S3 server"},
        {{200, {{"Content-Type", "text/html"}, {"ETag", "1"}}, "<html/>"}, "not an S3 server"},
        {refusal(400, "Novel", echo), "400 Novel: REDACTED"},
    };
    for (const auto& [reply, words] : cases) {
        server->script({reply, reply});
        for (const auto& error : {test::thrown_by([&] { storage->stat("k"); }),
                                  test::thrown_by([&] { test::read_object(*storage, "k"); })}) {
            const auto text = util::describe(error);
            INFO(text);
            CHECK(util::contains(text, words));
            CHECK(util::contains(text, "s3://lab/p at http://store.test"));
            CHECK_FALSE(util::contains(text, "HUSH"));
            CHECK(error.kind() == util::Error::Kind::permanent);
        }
    }
}

TEST_CASE_METHOD(ScriptedS3, "a web page does not pass for a write or an empty listing") {
    const S3Reply page = {200, {{"Content-Type", "text/html"}}, "<html/>"};
    server->script({page, page, page});
    CHECK(util::contains(test::error_of([&] { storage->put("k", test::slice_of("")); }), "not an S3 server"));
    CHECK(util::contains(test::error_of([&] { storage->remove("k"); }), "not an S3 server"));
    CHECK(util::contains(test::error_of([&] { storage->list("d/"); }), "not an S3 server"));
}

TEST_CASE_METHOD(ScriptedS3, "S3's listing is paged and sorted, and has no folders") {
    const auto page = [](const util::Strings& keys, std::string_view next) {
        auto text =
            fmt::format("<IsTruncated>{}</IsTruncated><NextContinuationToken>{}</NextContinuationToken>",
                        !next.empty(), next);
        for (const auto& key : keys) {
            text += fmt::format("<Contents><Key>p/{}</Key><Size>1</Size><ETag>1</ETag>"
                                "<LastModified>2020-01-01T00:00:00.000Z</LastModified></Contents>",
                                key);
        }
        return S3Reply{200, {}, "<ListBucketResult>" + text + "</ListBucketResult>"};
    };
    server->script({page({"d/", "d/c", "d/b/"}, "t/+="), page({"d/a", "d/c"}, "")});
    CHECK(test::keys_under(*storage, "d/") == util::Strings{"d/a", "d/c"});
    CHECK(server->requests().back().url.target() ==
          "/lab?continuation-token=t%2F%2B%3D&list-type=2&prefix=p%2Fd%2F");

    server->script({page({}, "same"), page({}, "same")});
    CHECK(test::error_of([&] { storage->list("d/"); }).ends_with("no way to the next page"));
}

TEST_CASE_METHOD(ScriptedS3, "a small body's digest is signed, and a streamed body has a length") {
    server->script({stored, stored});
    storage->put("k", test::slice_of("bytes"));
    storage->put("k", test::slice_of(std::string(2 * test::k_mib, 'x')));
    const auto requests = server->requests();
    CHECK(requests.at(0).headers.get("x-amz-content-sha256") == util::sha256_hex("bytes"));
    CHECK(requests.at(1).headers.get("x-amz-content-sha256") == "UNSIGNED-PAYLOAD");
    CHECK(requests.at(1).body_size == 2 * test::k_mib);
}

TEST_CASE_METHOD(ScriptedS3, "an upload in parts ends whole or aborted") {
    SECTION("a part is retried alone") {
        put_in_parts({refusal(500, "InternalError"), stored, stored, completed});
        CHECK(methods() == "POST PUT PUT PUT POST");
    }
    SECTION("a passing failure inside a 200 is retried") {
        put_in_parts({stored, stored, refusal(200, "InternalError"), completed});
        CHECK(methods() == "POST PUT PUT POST POST");
    }
    SECTION("a lasting failure inside a 200 aborts it") {
        const auto put = [&] { put_in_parts({stored, stored, refusal(200, "InvalidPart"), {204}}); };
        CHECK(test::error_of(put).ends_with("200 InvalidPart"));
        CHECK(methods() == "POST PUT PUT POST DELETE");
        CHECK(server->requests().back().url.target() == "/lab/p/k?uploadId=u%2B1");
    }
    SECTION("a lost answer is no failure") {
        auto ours = object("x", "0-0/17825792");
        ours.headers.set("x-amz-meta-mirror-upload", "ours");
        put_in_parts({stored, stored, broken(completed, 1), refusal(404, "NoSuchUpload"), ours});
        CHECK(methods() == "POST PUT PUT POST POST GET");
    }
    SECTION("an older object of the same size does not pass for it") {
        const auto put = [&] {
            put_in_parts({stored, stored, refusal(404, "NoSuchUpload"), object("x", "0-0/17825792"), {204}});
        };
        CHECK(test::error_of(put).ends_with("aborted by someone else"));
    }
}

TEST_CASE_METHOD(ScriptedS3, "only old uploads are aborted, from every page") {
    const auto page = [](std::string_view id, std::string_view year, bool has_more) {
        return S3Reply{
            200,
            {},
            fmt::format("<ListMultipartUploadsResult><IsTruncated>{2}</IsTruncated><NextKeyMarker>p/k"
                        "</NextKeyMarker><NextUploadIdMarker>{0}</NextUploadIdMarker><Upload><Key>p/k"
                        "</Key><UploadId>{0}</UploadId><Initiated>{1}-01-01T00:00:00.000Z</Initiated>"
                        "</Upload></ListMultipartUploadsResult>",
                        id, year, has_more)};
    };
    server->script({page("new", "2020", true), page("old", "2000", false), {204}});
    storage->abort_puts(1'000'000'000);
    CHECK(methods() == "GET GET DELETE");
    CHECK(server->requests().at(1).url.parameter("upload-id-marker") == "new");
    CHECK(server->requests().at(2).url.target() == "/lab/p/k?uploadId=old");
}

TEST_CASE("a silent S3 server is given up on by a daemon, and by a command that is stopped") {
    http::asio::io_context context;
    const http::asio::ip::tcp::acceptor silent(context, {http::asio::ip::address_v4::loopback(), 0});
    util::Environment environment;
    environment.set("AWS_ENDPOINT_URL", fmt::format("http://127.0.0.1:{}", silent.local_endpoint().port()));
    environment.set("AWS_ACCESS_KEY_ID", "id");
    environment.set("AWS_SECRET_ACCESS_KEY", "secret");

    const auto error =
        test::thrown_by([&] { open_storage("s3://lab", environment, Patience::daemon)->stat("k"); });
    CHECK(error.kind() == util::Error::Kind::transient);
    CHECK(error.cause() == util::Error::Cause::timeout);

    const std::stop_source source;
    const std::jthread stopper([&] {
        util::sleep_for(std::chrono::milliseconds(100), {});
        source.request_stop();
    });
    const auto storage = open_storage("s3://lab", environment, Patience::command);
    CHECK(test::error_of([&] { storage->list("d/", source.get_token()); }) == "stopped");
}

TEST_CASE("S3's largest object fits its limit on parts") {
    CHECK(s3_part_size(100 * test::k_mib) == 16 * test::k_mib);
    for (const auto size : {160'000 * test::k_mib, 160'000 * test::k_mib + 1, std::uint64_t{5} << 40U}) {
        CHECK(s3_part_size(size) * 10'000 >= size);
    }
}

} // namespace
} // namespace mirror::store
