#include "mirror/store/scratch.hpp"
#include "mirror/store/store.hpp"
#include "test.hpp"

namespace mirror::store {
namespace {

struct EntriesFixture {
    EntriesFixture() { store.cache.database.create(); }

    void put(const std::string& url, const std::string& body, const std::string& variant = {}) {
        CacheEntry entry;
        entry.url = url;
        entry.variant = variant;
        entry.received = 100;
        entry.sha256 = util::sha256_hex(body);
        entry.size = body.size();
        const auto file = scratch.path() / util::random_hex(8);
        if (is_in_memory) {
            entries.put(entry, {file, std::make_shared<const std::string>(body)});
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
