// What every Storage must do. The run against S3 is hidden, since it needs the server that test_storage.py
// starts.

#include "contents.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

#include <atomic>

namespace mirror::store {
namespace {

using test::k_mib;
using test::keys_under;
using test::read_object;
using test::slice_of;

/// No two mebibytes of it are alike, so a part that is out of place shows.
util::FileSlice numbered_content(std::uint64_t size) {
    std::string bytes(size, '.');
    for (std::uint64_t at = 0; at + 16 < size; at += 4099) {
        fmt::format_to(&bytes[at], "{}", at);
    }
    return slice_of(std::move(bytes));
}

/// Calls `action` when the storage comes to read the last 100 bytes.
util::FileSlice with_hook(std::uint64_t size, const std::function<util::FileSlice()>& action) {
    return util::join_slices({numbered_content(size - 100), util::lazy_slice(100, action)});
}

void check_reads(Storage& storage) {
    SECTION("a range gives as much as the object has") {
        storage.put("a", slice_of("0123456789"));
        CHECK(read_object(storage, "a") == "0123456789");
        CHECK(read_object(storage, "a", {0, 1}) == "0");
        CHECK(read_object(storage, "a", {3, 4}) == "3456");
        CHECK(read_object(storage, "a", {7, 100}) == "789");
        CHECK(read_object(storage, "a", {7, UINT64_MAX}) == "789");
        for (const auto range : {util::ByteRange{3, 0}, {10, 1}, {11, 5}, {500, UINT64_MAX}}) {
            CHECK(read_object(storage, "a", range).empty());
            CHECK(read_object(storage, "b", range) == "absent");
        }
    }
    SECTION("an empty object is there") {
        storage.put("d/empty", slice_of(""));
        CHECK(read_object(storage, "d/empty").empty());
        CHECK(read_object(storage, "d/empty", {0, 5}).empty());
        CHECK(storage.stat("d/empty").value().size == 0);
        CHECK(keys_under(storage, "d/") == util::Strings{"d/empty"});
    }
    SECTION("an error of the sink passes through at once") {
        storage.put("a", slice_of("bytes"));
        int calls = 0;
        const auto sink = [&](std::string_view) {
            ++calls;
            throw test::CallersError();
        };
        CHECK_THROWS_AS(storage.get("a", Storage::k_whole, sink), test::CallersError);
        CHECK(calls == 1);
    }
    SECTION("a stop ends a read") {
        storage.put("a", numbered_content(4 * k_mib));
        const std::stop_source source;
        const auto sink = [&](std::string_view) { source.request_stop(); };
        CHECK(test::error_of([&] { storage.get("a", Storage::k_whole, sink, source.get_token()); }) ==
              "stopped");
    }
    SECTION("a key cannot lead elsewhere") {
        for (const auto* key : {"", "../a", "/a", "a//b"}) {
            CHECK(util::contains(test::error_of([&] { storage.remove(key); }), "cannot name an object"));
        }
    }
}

void check_writes(Storage& storage) {
    SECTION("a put replaces the bytes and the version") {
        storage.put("d/a", slice_of("first"));
        const auto first = storage.stat("d/a").value();
        CHECK(first.key == "d/a");
        CHECK(first.size == 5);
        CHECK(std::abs(first.modified - http::now()) < 600);
        CHECK(storage.stat("d/a").value().version == first.version);
        storage.put("d/a", slice_of("later"));
        CHECK(read_object(storage, "d/a") == "later");
        CHECK(storage.stat("d/a").value().version != first.version);
    }
    SECTION("an object can be removed twice") {
        storage.put("d/a", slice_of("bytes"));
        storage.remove("d/a");
        storage.remove("d/a");
        CHECK(read_object(storage, "d/a") == "absent");
        CHECK_FALSE(storage.stat("d/a"));
        CHECK(storage.list("d/").empty());
    }
    SECTION("large content comes back whole") {
        for (const auto size : {k_mib + 1, 32 * k_mib, 70 * k_mib + 3}) {
            const auto content = numbered_content(size);
            storage.put("d/large", content);
            CHECK(util::sha256_hex(read_object(storage, "d/large")) == util::sha256_hex(content.read()));
            CHECK(read_object(storage, "d/large", {16 * k_mib - 20, 40}) ==
                  content.part(16 * k_mib - 20, 40).read());
            const auto object = storage.stat("d/large").value();
            CHECK(object.size == size);
            CHECK(object.version == storage.list("d/").at(0).version);
        }
    }
    SECTION("content that fails or ends early changes nothing") {
        storage.put("d/old", slice_of("old"));
        for (const auto size : {k_mib / 2, 3 * k_mib, 20 * k_mib}) {
            std::atomic<int> reads = 0;
            const auto failing = with_hook(size, [&]() -> util::FileSlice {
                ++reads;
                throw test::CallersError();
            });
            CHECK_THROWS_AS(storage.put("d/old", failing), test::CallersError);
            CHECK(reads == 1);
            auto shrunk = numbered_content(size);
            ++shrunk.length;
            CHECK(util::contains(test::error_of([&] { storage.put("d/new", shrunk); }), "shrank"));
        }
        CHECK(read_object(storage, "d/old") == "old");
        CHECK(keys_under(storage, "") == util::Strings{"d/old"});
    }
    SECTION("an unfinished put is not listed, and is aborted only if it is old") {
        util::Strings listed;
        const auto put_and_abort = [&](const std::string& key, http::Time before) {
            storage.put(key, with_hook(80 * k_mib, [&] {
                            util::append(listed, keys_under(storage, ""));
                            storage.abort_puts(before);
                            return numbered_content(100);
                        }));
        };
        CHECK_THROWS_AS(put_and_abort("d/aborted", http::now() + 3600), util::Error);
        put_and_abort("d/kept", http::now() - 3600);
        CHECK(listed.empty());
        storage.abort_puts(http::now() + 3600);
        CHECK(keys_under(storage, "") == util::Strings{"d/kept"});
    }
}

void check_listings(Storage& storage) {
    SECTION("a listing has every depth of one folder, in order") {
        for (const auto* key : {"d/b", "d/a/x/y", "d/a.1", "d/a-1", "d/a0", "d/Z", "dd/a", "top"}) {
            storage.put(key, slice_of(key));
        }
        CHECK(keys_under(storage, "d/") == util::Strings{"d/Z", "d/a-1", "d/a.1", "d/a/x/y", "d/a0", "d/b"});
        CHECK(storage.list("none/").empty());
        CHECK_FALSE(storage.stat("d/a"));
        const auto listed = storage.list("d/a/").at(0);
        const auto object = storage.stat("d/a/x/y").value();
        CHECK(listed.size == 7);
        CHECK(listed.version == object.version);
        CHECK(listed.modified == object.modified);
    }
    SECTION("a listing goes on past a thousand keys") {
        util::Strings keys;
        for (int number = 0; number < 1100; ++number) {
            keys.push_back(fmt::format("many/{}/{:04}", number / 300, number));
        }
        util::Jobs(8).for_each(keys.size(),
                               [&](std::size_t index) { storage.put(keys[index], slice_of("x")); });
        CHECK(keys_under(storage, "many/") == keys);
    }
}

void check_conformance(const std::string& url) {
    const auto storage = open_storage(url, util::Environment::current(), Patience::command);
    check_reads(*storage);
    check_writes(*storage);
    check_listings(*storage);
}

TEST_CASE("a folder is a storage") {
    const util::TempFolder folder;
    check_conformance("file://" + folder.path().string());
}

TEST_CASE("an S3 bucket is a storage", "[.real_s3]") {
    const auto environment = util::Environment::current();
    REQUIRE_FALSE(environment.get("AWS_ENDPOINT_URL").empty()); // Or it would be AWS itself.
    check_conformance(fmt::format("{}/{} a+é&/", environment.get("MIRROR_TEST_BUCKET"), util::random_hex(8)));
}

} // namespace
} // namespace mirror::store
