#include "mirror/store/database.hpp"

#include "mirror/util/folder.hpp"

#include <boost/endian/arithmetic.hpp>
#include <fmt/core.h>
#include <sqlite3.h>

#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace mirror::store {
namespace {

/// Returns 0 if there is no such file, and `otherwise` if stat fails for another reason.
std::uint64_t inode_at(const util::Path& path, std::uint64_t otherwise) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0) {
        return status.st_ino;
    }
    return errno == ENOENT ? 0 : otherwise;
}

bool is_out_of_room(int code) {
    return code == ENOSPC || code == EDQUOT;
}

/// The errno value with which a small file cannot be written beside the database; 0 if it can. SQLite loses
/// that of a journal that it could not make, by trying again read-only.
int probe_for_room(const util::Path& database) {
    constexpr std::size_t k_small_journal = 64UL << 10U;
    const auto path = database.string() + "-probe";
    try {
        auto file = util::File::create(path, 0600);
        unlink(path.c_str());
        file.write(std::string(k_small_journal, 'x'));
        file.sync();
    } catch (const util::Error& error) {
        return error.system_code();
    }
    return 0;
}

} // namespace

bool is_disk_full(const util::Error& error) {
    return is_out_of_room(error.system_code());
}

std::uint32_t change_counter(sqlite3_file& file) {
    constexpr int k_offset = 24;
    boost::endian::big_uint32_t counter = 0;
    file.pMethods->xRead(&file, counter.data(), sizeof(counter), k_offset);
    return counter;
}

DamagedDatabase::DamagedDatabase(const std::string& message, std::string_view alternative)
    : util::Error(message,
                  fmt::format("Run `mirror check --repair` on this store to make a new one{}.", alternative),
                  Kind::local, Cause::damaged),
      problem(message) {}

std::int64_t Database::Row::number(int column) const {
    return sqlite3_column_int64(m_statement, column);
}

std::string Database::Row::text(int column) const {
    const auto* bytes = sqlite3_column_text(m_statement, column);
    return {bytes, bytes + sqlite3_column_bytes(m_statement, column)};
}

Database::Transaction::Transaction(Database& database, Intent intent) : m_database(database) {
    m_database.run(intent == Intent::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Database::Transaction::~Transaction() {
    if (sqlite3_get_autocommit(m_database.m_connection.get()) == 0) {
        sqlite3_exec(m_database.m_connection.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
}

void Database::Transaction::commit() {
    m_database.run("COMMIT");
}

Database::Database(util::Path file, OnConnect on_connect)
    : m_file(std::move(file)), m_on_connect(std::move(on_connect)), m_connection(nullptr, sqlite3_close) {
    connect();
}

void Database::connect() {
    constexpr int k_busy_milliseconds = 120'000;
    const auto inode = inode_at(m_file, UINT64_MAX);
    if (inode == 0) {
        throw DamagedDatabase(m_file.string() + " is missing");
    }
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(m_file.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    Connection connection(opened, sqlite3_close);
    if (result != SQLITE_OK) {
        throw util::Error(fmt::format("cannot use {}: {}", m_file.string(), sqlite3_errstr(result)),
                          "Check that you may read and write there.", util::Error::Kind::local);
    }
    sqlite3_busy_timeout(opened, k_busy_milliseconds);
    sqlite3_file* main_file = nullptr;
    check(opened, sqlite3_file_control(opened, "main", SQLITE_FCNTL_FILE_POINTER, &main_file));
    if (m_on_connect) {
        m_on_connect(*main_file, inode);
    }
    const bool had_journal = inode_at(m_file.string() + "-journal", UINT64_MAX) != 0;
    // The default rollback journal works on NFS, where WAL does not. EXTRA also syncs its deletion.
    check(opened, sqlite3_exec(opened, "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON", nullptr,
                               nullptr, nullptr));
    if (had_journal) {
        // SQLite rolls back a dead process's journal while it reads that pragma, before EXTRA applies.
        util::sync_path(m_file.parent_path());
    }

    m_prepared.clear();
    if (m_connection) {
        m_old_connections.push_back(std::move(m_connection));
    }
    m_connection = std::move(connection);
    m_inode = inode;
    m_main_file = main_file;
}

void Database::reconnect_if_replaced() {
    const bool is_idle = sqlite3_get_autocommit(m_connection.get()) != 0 &&
                         sqlite3_txn_state(m_connection.get(), nullptr) == SQLITE_TXN_NONE;
    if (is_idle && inode_at(m_file, m_inode) != m_inode) {
        connect();
    }
}

void Database::run(const char* sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& on_row) {
    reconnect_if_replaced();
    auto found = m_prepared.find(sql);
    if (found == m_prepared.end()) {
        sqlite3_stmt* fresh = nullptr;
        check(sqlite3_prepare_v2(m_connection.get(), sql, -1, &fresh, nullptr));
        found = m_prepared.emplace(sql, Statement(fresh, sqlite3_finalize)).first;
    }
    auto running = m_prepared.extract(found);
    auto* prepared = running.mapped().get();
    for (int position = 1; const auto& value : values) {
        if (const auto* text = std::get_if<std::string_view>(&value)) {
            check(sqlite3_bind_text64(prepared, position++, text->empty() ? "" : text->data(), text->size(),
                                      nullptr, SQLITE_UTF8));
        } else {
            check(sqlite3_bind_int64(prepared, position++, std::get<std::int64_t>(value)));
        }
    }
    int result = SQLITE_OK;
    while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
        if (on_row) {
            on_row(Row(prepared));
        }
    }
    check(result);
    sqlite3_reset(prepared);
    sqlite3_clear_bindings(prepared);
    m_prepared.insert(std::move(running));
}

std::uint32_t Database::version() const {
    // Read through SQLite's own descriptor, since closing another would drop this process's locks.
    const auto counter = change_counter(*m_main_file);
    // Every hit calls this, so the path is only checked now and then.
    if (const auto now = std::chrono::steady_clock::now(); now - m_seen_at.load() >= k_recheck_interval) {
        m_inode_seen = inode_at(m_file, m_inode_seen);
        m_seen_at = now;
    }
    constexpr std::uint64_t k_scatter = 0x9e3779b97f4a7c15;
    return counter + static_cast<std::uint32_t>((m_inode_seen * k_scatter) >> 32U);
}

void Database::require_intact(IntegrityCheck depth) {
    run(depth == IntegrityCheck::quick ? "PRAGMA quick_check(1)" : "PRAGMA integrity_check(1)", {},
        [&](const Row& row) {
            if (const auto verdict = row.text(0); verdict != "ok") {
                throw_damaged(verdict.substr(verdict.rfind('\n') + 1)); // After a heading.
            }
        });
    if (depth == IntegrityCheck::full) {
        run("PRAGMA foreign_key_check", {}, [&](const Row& row) {
            throw_damaged(fmt::format("a row of {} belongs to nothing", row.text(0)));
        });
    }
}

void Database::throw_damaged(std::string_view problem) const {
    DamagedDatabase error(fmt::format("{} is damaged: {}", m_file.string(), problem));
    error.problem = problem;
    throw DamagedDatabase(error);
}

std::int64_t Database::select_number(const char* sql) {
    std::int64_t number = 0;
    run(sql, {}, [&](const Row& row) { number = row.number(0); });
    return number;
}

void Database::run_script(const std::string& sql) {
    check(sqlite3_exec(m_connection.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::last_inserted_id() const {
    return sqlite3_last_insert_rowid(m_connection.get());
}

void Database::check(sqlite3* connection, int result) const {
    if (result == SQLITE_OK || result == SQLITE_DONE) {
        return;
    }
    if (result == SQLITE_FULL) {
        util::throw_system_error("write " + m_file.string(), ENOSPC);
    }
    // A quota, or a lack of inodes, shows only as one of these.
    if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN) {
        const int reported = sqlite3_system_errno(connection);
        if (const int code = is_out_of_room(reported) ? reported : probe_for_room(m_file);
            is_out_of_room(code)) {
            util::throw_system_error("write " + m_file.string(), code);
        }
    }
    // SQLite also reports a read error as corruption, but such an error may be temporary.
    if (int code = 0; result == SQLITE_CORRUPT &&
                      sqlite3_file_control(connection, "main", SQLITE_FCNTL_LAST_ERRNO, &code) == SQLITE_OK &&
                      code == EIO) {
        throw util::Error(
            fmt::format("cannot read {}: {}", m_file.string(), std::generic_category().message(code)),
            "If that lasts, move the file away and run `mirror check --repair`.", util::Error::Kind::local);
    }
    // The statements are constants, so if SQLite rejects one, something else has changed the tables.
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
        result == SQLITE_CONSTRAINT) {
        throw_damaged(sqlite3_errmsg(connection));
    }
    const auto* remedy = result == SQLITE_BUSY
                             ? "Another process is holding the store; try again when it has ended."
                             : "Check that the store's disk has room and that you may write there.";
    throw util::Error(fmt::format("cannot use {}: {}", m_file.string(), sqlite3_errmsg(connection)), remedy,
                      util::Error::Kind::local);
}

} // namespace mirror::store
