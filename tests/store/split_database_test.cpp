#include "mirror/store/split_database.hpp"
#include "test.hpp"

namespace mirror::store {
namespace {

struct SplitFixture {
    SplitFixture() { add_rows(database.writer, 1000); }

    static util::Path empty_file(const util::Path& path) {
        util::write_file(path, "");
        return path;
    }

    static void add_rows(Database& connection, std::int64_t count) {
        connection.run("CREATE TABLE IF NOT EXISTS t (number INTEGER, padding TEXT)");
        connection.run("WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                       "INSERT INTO t SELECT 1, hex(zeroblob(500)) FROM n",
                       {count});
    }

    std::int64_t sum() {
        std::int64_t total = 0;
        database.read("SELECT sum(number) FROM t", {}, [&](const auto& row) { total = row.number(0); });
        return total;
    }

    util::TempFolder folder;
    util::Path file = empty_file(folder.path() / "split.db");
    SplitDatabase database{file};
};

} // namespace

TEST_CASE_METHOD(SplitFixture, "a read sees the old rows while the writer is overwriting their pages") {
    database.writer.run(
        "PRAGMA cache_size = 10"); // So that it writes, and locks readers out, before the commit.
    const auto before = util::size_on_disk(file);
    std::optional<Database::Transaction> transaction;
    transaction.emplace(database.writer, Database::Transaction::Intent::write);
    database.writer.run("UPDATE t SET number = 2");
    add_rows(database.writer, 500);
    REQUIRE(util::size_on_disk(file) > before);
    CHECK(sum() == 1000);
    SECTION("and the new ones after a commit") {
        transaction->commit();
        CHECK(sum() == 2500);
    }
    SECTION("and after a rollback") {
        transaction.reset();
        CHECK(sum() == 1000);
    }
}

TEST_CASE_METHOD(SplitFixture, "only another connection's commits change the foreign version") {
    const auto first = database.foreign_version();
    for (int i = 0; i < 3; ++i) {
        Database::Transaction transaction(database.writer, Database::Transaction::Intent::write);
        add_rows(database.writer, 1);
        CHECK(database.foreign_version() == first);
        transaction.commit();
        CHECK(database.foreign_version() == first);
    }
    Database other(file);
    add_rows(other, 1);
    add_rows(database.writer, 1);
    CHECK(database.foreign_version() != first);
    CHECK(sum() == 1005);
}

} // namespace mirror::store
