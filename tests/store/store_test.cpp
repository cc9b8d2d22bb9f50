#include "mirror/store/check.hpp"
#include "mirror/store/garbage.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/store/misses.hpp"
#include "test.hpp"

namespace mirror::store {
namespace {

using test::error_of;

struct Entry {
    std::string url;
    std::string content;
    bool pinned = false;
};

struct Fixture {
    std::vector<Clash> add(const std::string& name, const std::vector<Entry>& entries,
                           OnPinnedClash policy = OnPinnedClash::refuse) {
        Insertion insertion(store);
        model::Snapshot snapshot;
        snapshot.name = name;
        for (const auto& entry : entries) {
            auto& file = snapshot.files.emplace_back();
            file.urls = {entry.url};
            file.sha256 = util::sha256_hex(entry.content);
            file.size = entry.content.size();
            file.secure = entry.url.starts_with("https");
            if (entry.pinned) {
                file.pins["sha256"] = file.sha256;
            }
            util::write_file(insertion.scratch() / file.sha256, entry.content);
            insertion.add_blob(insertion.scratch() / file.sha256, file.chunk_digests());
        }
        return insertion.commit({{name, &snapshot}}, policy);
    }

    std::string answer(std::string_view url, const Scope& scope = {}) {
        const auto file = store.find_file(test::url(url), scope);
        return file ? store.content.open_file(*file, Check::digest).read() : "miss";
    }

    util::TempFolder folder;
    Store store{folder.path() / "store", test::fail_on_warning};
};

} // namespace

TEST_CASE_METHOD(Fixture, "unpinned content from plain http never answers for https") {
    add("a", {{"https://h/secure", "1"}, {"http://h/pinned", "2", true}, {"http://h/plain", "3"}});
    CHECK(answer("http://h/secure") == "1");
    CHECK(answer("https://h/pinned") == "2");
    CHECK(answer("http://h/plain") == "3");
    CHECK(answer("https://h/plain") == "miss");
}

TEST_CASE_METHOD(Fixture, "the very URL comes before another spelling") {
    add("a", {{"https://h/a+b", "plus"}, {"https://h/a%2Bb", "escaped"}});
    CHECK(answer("https://h/a+b") == "plus");
    CHECK(answer("https://h/a%2bb") == "escaped");
}

TEST_CASE_METHOD(Fixture, "a later snapshot wins, but over a pin only when told to") {
    add("a", {{"https://h/pinned", "a1", true}, {"https://h/loose", "a2"}});
    CHECK(add("b", {{"https://h/loose", "b2"}}).at(0).other_snapshot == "a");
    CHECK(answer("https://h/loose") == "b2");
    CHECK(answer("https://h/loose", {"a"}) == "a2");

    CHECK(util::contains(error_of([&] {
                             add("c", {{"https://h/pinned", "c1"}});
                         }),
                         "https://h/pinned (in a)"));
    CHECK(store.index.slots() == util::Strings{"a", "b"});
    add("c", {{"https://h/pinned", "c1"}}, OnPinnedClash::replace);
    CHECK(answer("https://h/pinned") == "c1");
    CHECK(add("c", {{"https://h/pinned", "c1"}}).empty());

    store.index.remove("c");
    CHECK(answer("https://h/pinned") == "a1");
}

TEST_CASE_METHOD(Fixture, "a file over some size is looked for only in the scope") {
    add("a", {{"https://h/small", "12"}});
    add("b", {{"https://h/large", "1234567890"}});
    CHECK(store.index.has_file_over(9, {}));
    CHECK_FALSE(store.index.has_file_over(10, {}));
    CHECK_FALSE(store.index.has_file_over(9, {"a"}));
}

TEST_CASE_METHOD(Fixture, "gc takes what nothing needs, and spares a live scratch folder") {
    add("a", {{"https://h/shared", "shared"}, {"https://h/own", "own"}});
    add("b", {{"https://h/other", "shared"}});
    store.index.remove("a");
    const Scratch live(store.layout);
    CHECK(check(store, Check::digest).leftover_bytes == 3);
    CHECK(collect_garbage(store).freed_bytes == 3);
    CHECK(answer("https://h/other") == "shared");
    CHECK(std::filesystem::exists(live.path()));
    CHECK(check(store, Check::digest).damage.empty());
}

TEST_CASE_METHOD(Fixture, "a folder with content and no index is not taken for a new store") {
    add("a", {{"https://h/a", "a"}});
    std::filesystem::remove(store.root() / "index.db");
    CHECK(util::contains(error_of([&] { Store{store.root(), test::fail_on_warning}; }), "has no index.db"));
}

TEST_CASE_METHOD(Fixture, "a store of a newer format is refused by name") {
    Database(store.root() / "index.db").run("PRAGMA user_version = 99");
    CHECK(util::contains(error_of([&] { Store{store.root(), test::fail_on_warning}; }), "store format 99"));
}

TEST_CASE_METHOD(Fixture, "a miss is counted, and listed until something answers it") {
    MissList list(store);
    list.add({{model::Miss::k_file, "https://h/a"},
              {model::Miss::k_file, "https://h/b"},
              {model::Miss::k_file, "https://h/b"}});
    add("a", {{"https://h/a", "a"}});
    const auto misses = list.unanswered();
    REQUIRE(misses.size() == 1);
    CHECK(misses[0].url == "https://h/b");
    CHECK(misses[0].count == 2);
}

} // namespace mirror::store
