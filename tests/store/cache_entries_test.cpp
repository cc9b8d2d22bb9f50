#include "mirror/store/scratch.hpp"
#include "mirror/store/store.hpp"
#include "test.hpp"

#include <future>
#include <thread>

namespace mirror::store {
namespace {

struct EntriesFixture {
    EntriesFixture() { store.cache.database.create(); }

    void put(const std::string& url, const std::string& body, const std::string& variant = {}) {
        CacheEntry entry;
        entry.url = url;
        entry.variant = variant;
        entry.received = received;
        const auto bytes = std::make_shared<const std::string>(body);
        entry.set_digests(util::digest_file(util::FileSlice::in_memory(bytes)).chunks);
        const auto file = scratch.path() / util::random_hex(8);
        if (is_in_memory && body.size() < util::k_chunk_size) {
            entries.put(entry, {file, bytes});
        } else {
            util::write_file(file, body);
            entries.put(entry, {file});
        }
    }

    util::Strings bodies(const std::vector<CacheEntry>& found) {
        util::Strings texts;
        for (const auto& entry : found) {
            texts.push_back(entries.open(entry, Check::on_read).value().read());
        }
        return texts;
    }

    std::size_t file_count() const { return util::entries_of(store.root() / "cache/files").size(); }

    http::Time received = 100;
    bool is_in_memory = GENERATE(false, true);
    util::TempFolder folder;
    Store store{folder.path() / "store", test::fail_on_warning};
    Scratch scratch{store.layout};
    CacheEntries& entries = store.cache.entries;
};

} // namespace

TEST_CASE_METHOD(EntriesFixture, "look-ups give the same before and after a commit") {
    put("http://h/a/1", "old");
    put("http://h/a/2", "outdated");
    put("http://h/b", "other");
    entries.commit();
    put("http://h/a/1", "never committed");
    put("http://h/a/1", "new");
    put("http://h/a/1", "variant", "gzip");
    put("http://h/a/10", "longer");
    entries.outdate(entries.of_url("http://h/a/2"));
    for (const std::size_t files : {3U, 5U}) {
        CHECK(file_count() == files);
        CHECK(bodies(entries.of_url("http://h/a/1")) == util::Strings{"variant", "new"});
        CHECK(bodies(entries.under("http://h/a/")) == util::Strings{"longer", "variant", "new", "outdated"});
        CHECK(entries.current_under("http://h/a/").size() == 3);
        CHECK(entries.has_any_under("http://h/a/10"));
        CHECK_FALSE(entries.has_any_under("http://h/c"));
        CHECK(entries.all().size() == 5);
        CHECK(store.cache.eviction.usage().entries == 5);
        CHECK(store.cache.eviction.usage().bytes == 5UL * 4096);
        entries.commit();
    }
}

TEST_CASE_METHOD(EntriesFixture,
                 "removing an uncommitted entry does not bring back the one that it replaced") {
    put("http://h/a", "old");
    entries.commit();
    put("http://h/a", "new");
    const auto found = entries.of_url("http://h/a").at(0);
    CHECK(found.revision.is_current());
    entries.remove_url("http://h/a");
    CHECK_FALSE(found.revision.is_current());
    CHECK_FALSE(entries.open(found, Check::on_read));
    entries.commit();
    CHECK(entries.all().empty());
    CHECK(file_count() == 0);
}

TEST_CASE_METHOD(EntriesFixture, "a late commit does not replace a later response, unless the clock jumped") {
    const bool is_future = GENERATE(false, true);
    received = is_future ? http::now() + 3600 : 200;
    put("http://h/a", "committed");
    entries.commit();
    received = 100;
    put("http://h/a", "late");
    const auto late = entries.all().at(0);
    const auto revision = entries.of_url(late.url).at(0).revision;
    entries.commit();
    CHECK(revision.is_current() == is_future);
    CHECK(entries.open(late, Check::on_read).has_value() == is_future);
    CHECK(bodies(entries.all()) == util::Strings{is_future ? "late" : "committed"});
    CHECK(file_count() == 1);
}

TEST_CASE_METHOD(EntriesFixture, "outdating an uncommitted entry also outdates the row that it hides") {
    received = 200;
    put("http://h/a", "committed");
    entries.commit();
    received = 100;
    put("http://h/a", "late");
    entries.outdate(entries.all());
    entries.commit();
    CHECK(entries.all().size() == 1);
    CHECK(entries.current_under("http://h/").empty());
}

TEST_CASE_METHOD(EntriesFixture, "what was read while rows were being outdated is out of date") {
    put("http://h/a", "a");
    entries.commit();
    Database other(store.root() / "cache/cache.db");
    auto in_the_way = std::make_optional<Database::Transaction>(other, Database::Transaction::Intent::write);
    auto outdating = std::async(std::launch::async, [&] { entries.outdate(entries.all()); });
    while (!entries.current_under("http://h/").empty()) {
        std::this_thread::yield();
    }
    const auto found = entries.of_url("http://h/a").at(0);
    in_the_way.reset();
    outdating.get();
    CHECK_FALSE(found.revision.is_current());
}

TEST_CASE_METHOD(EntriesFixture, "what was read from a batch is out of date if another process committed") {
    put("http://h/a", "a");
    entries.commit();
    Store other(store.root(), test::fail_on_warning);
    REQUIRE(other.cache.entries.all().size() == 1); // Opening it later would wait for the batch.
    put("http://h/b", "b");
    const auto found = entries.of_url("http://h/b").at(0);
    other.cache.entries.remove_url("http://h/a");
    entries.commit();
    CHECK_FALSE(found.revision.is_current());
}

TEST_CASE_METHOD(EntriesFixture, "an entry that waits for its commit evicts none that was used after it") {
    put("http://h/used", "used");
    entries.commit();
    put("http://h/waiting", "waiting");
    store.cache.eviction.touch(entries.of_url("http://h/used").at(0).name);
    store.cache.eviction.shrink_to(4096);
    entries.commit();
    CHECK(store.cache.eviction.shrink_to(4096) == 4096);
    CHECK(bodies(entries.all()) == util::Strings{"used"});
}

TEST_CASE_METHOD(EntriesFixture, "a large entry that waits for its commit has no leftovers") {
    put("http://h/a", std::string(2 * util::k_chunk_size, 'a'));
    for (const std::size_t digest_files : {0U, 1U}) {
        store.cache.for_each_leftover([](const util::Path& path) { FAIL(path); });
        CHECK(util::entries_of(store.root() / "cache/chunks").size() == digest_files);
        CHECK(bodies(entries.all()).at(0).size() == 2 * util::k_chunk_size);
        entries.commit();
    }
}

TEST_CASE_METHOD(EntriesFixture,
                 "a daemon that cannot open cache.db waits for the others only at its start") {
    util::write_file(store.root() / "cache/cache.db", std::string(4096, 'x'));
    Store other(store.root(), test::fail_on_warning);
    other.cache.database.tolerate_damage([](const util::Error&) {});
    other.cache.database.create();
    put("http://h/a", "a");
    CHECK(other.cache.entries.all().empty()); // A wait would end in a warning.
}

TEST_CASE_METHOD(EntriesFixture, "the filter never denies a URL that is held") {
    Store other(store.root(), test::fail_on_warning);
    auto& seen = other.cache.entries;
    put("http://h/a", "a");
    entries.commit();
    CHECK_FALSE(seen.surely_lacks("http://h/b"));
    REQUIRE(seen.all().size() == 1);
    seen.refresh_filter();
    CHECK_FALSE(seen.surely_lacks("http://h/a"));
    CHECK(seen.surely_lacks("http://h/b"));

    entries.refresh_filter();
    put("http://h/b", "b");
    CHECK_FALSE(entries.surely_lacks("http://h/b"));
    entries.commit();
    CHECK_FALSE(seen.surely_lacks("http://h/b"));
    CHECK(entries.surely_lacks("http://h/c"));
}

} // namespace mirror::store
