#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <initializer_list>
#include <variant>

struct sqlite3;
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

private:
    void check(int result) const;

    util::Path m_file;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_connection;
};

} // namespace mirror::store
