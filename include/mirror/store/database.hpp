#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <initializer_list>
#include <map>
#include <variant>

struct sqlite3;
struct sqlite3_file;
struct sqlite3_stmt;

namespace mirror::store {

/// An SQLite connection, for one thread at a time. It waits while another process holds the database.
class Database {
public:
    using Value = std::variant<std::int64_t, std::string_view>;

    class Row {
    public:
        explicit Row(sqlite3_stmt* statement) : m_statement(statement) {}
        std::int64_t number(int column) const;
        std::string text(int column) const;

    private:
        sqlite3_stmt* m_statement;
    };

    /// Rolls back unless committed.
    class Transaction : util::Immovable {
    public:
        enum class Intent { read, write };
        Transaction(Database& database, Intent intent);
        ~Transaction();
        void commit();

    private:
        Database& m_database;
    };

    explicit Database(util::Path file);

    /// Runs one statement, with `values` bound to its question marks.
    void run(const char* sql, std::initializer_list<Value> values = {},
             const std::function<void(const Row&)>& on_row = {});
    void run_script(const char* sql);
    std::int64_t last_inserted_id() const;

    /// Differs after each commit by any process. It takes no lock, so any thread may call it at any time.
    std::uint32_t version() const;

private:
    using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

    void check(int result) const;

    util::Path m_file;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_connection;
    sqlite3_file* m_main_file = nullptr;
    /// By their text. One that is running is not here, since a row's reader may run the same again.
    std::map<std::string, Statement, std::less<>> m_prepared;
};

} // namespace mirror::store
