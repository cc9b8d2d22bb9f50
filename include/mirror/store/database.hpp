#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <atomic>
#include <chrono>
#include <initializer_list>
#include <list>
#include <map>
#include <variant>

struct sqlite3;
struct sqlite3_file;
struct sqlite3_stmt;

namespace mirror::store {

/// A database is missing or corrupt, and `mirror check --repair` is the remedy.
class DamagedDatabase : public util::Error {
public:
    /// `alternative` is added to the remedy.
    explicit DamagedDatabase(const std::string& message, std::string_view alternative = {});

    /// What is wrong, without the name of the file.
    std::string problem;
};

/// True if a disk or a quota has no blocks or no inodes left.
bool is_disk_full(const util::Error& error);

/// The number in a database's header that each commit raises.
std::uint32_t change_counter(sqlite3_file& file);

/// An SQLite connection, for one thread at a time. It waits while another process holds the database, and
/// reconnects when a repair has replaced the file.
class Database {
public:
    /// How often `version` looks for a replaced file. Code that replaces the file waits this long afterwards.
    static constexpr std::chrono::milliseconds k_recheck_interval{50};

    using Value = std::variant<std::int64_t, std::string_view>;

    class Row {
    public:
        explicit Row(sqlite3_stmt* statement) : m_statement(statement) {}
        std::int64_t number(int column) const;
        /// A number that is never negative.
        std::uint64_t size(int column) const { return static_cast<std::uint64_t>(number(column)); }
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

    /// Sees each connection's main file before anything is read from it.
    using OnConnect = std::function<void(sqlite3_file& file, std::uint64_t inode)>;

    explicit Database(util::Path file, OnConnect on_connect = {});

    /// Runs one statement, with `values` bound to its question marks.
    void run(const char* sql, std::initializer_list<Value> values = {},
             const std::function<void(const Row&)>& on_row = {});
    void run_script(const std::string& sql);
    /// The first column of the last row that `sql` returns; 0 if it returns none.
    std::int64_t select_number(const char* sql);
    std::int64_t last_inserted_id() const;

    /// The number of its format; 0 if it has no tables yet.
    std::int64_t format() { return select_number("PRAGMA user_version"); }
    const util::Path& file() const { return m_file; }

    /// `full` also checks SQLite's indexes and the foreign keys.
    enum class IntegrityCheck { quick, full };
    /// Throws DamagedDatabase if SQLite finds anything wrong with the file.
    void require_intact(IntegrityCheck depth);
    [[noreturn]] void throw_damaged(std::string_view problem) const;

    /// Differs after each commit by any process. It takes no lock, so any thread may call it at any time.
    std::uint32_t version() const;

private:
    using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
    using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

    void connect();
    void reconnect_if_replaced();
    void check(int result) const { check(m_connection.get(), result); }
    void check(sqlite3* connection, int result) const;

    util::Path m_file;
    OnConnect m_on_connect;
    /// Connections to replaced files stay open, since `version` may be reading through one.
    std::list<Connection> m_old_connections;
    Connection m_connection;
    std::uint64_t m_inode = 0;
    std::atomic<sqlite3_file*> m_main_file = nullptr;
    /// What `version` last found at the path, and when.
    mutable std::atomic<std::uint64_t> m_inode_seen = 0;
    mutable std::atomic<std::chrono::steady_clock::time_point> m_seen_at{};
    /// Prepared statements by their SQL. A running one is taken out, since `on_row` may run the same SQL.
    std::map<std::string, Statement, std::less<>> m_prepared;
};

} // namespace mirror::store
