#include "mirror/store/database.hpp"

#include "mirror/util/error.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

namespace mirror::store {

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

Database::Database(util::Path file) : m_file(std::move(file)), m_connection(nullptr, sqlite3_close) {
    constexpr int k_busy_milliseconds = 120'000;
    sqlite3* connection = nullptr;
    const int result = sqlite3_open_v2(m_file.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
    m_connection.reset(connection);
    check(result);
    check(sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &m_main_file));
    sqlite3_busy_timeout(connection, k_busy_milliseconds);
    // The default rollback journal works on NFS, where WAL does not. EXTRA also syncs its deletion.
    run_script("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON");
}

void Database::run(const char* sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& on_row) {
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
    // Through SQLite's own descriptor, since closing another would drop this process's locks.
    constexpr int k_change_counter_offset = 24;
    std::uint32_t counter = 0;
    m_main_file->pMethods->xRead(m_main_file, &counter, sizeof(counter), k_change_counter_offset);
    return counter;
}

void Database::run_script(const char* sql) {
    check(sqlite3_exec(m_connection.get(), sql, nullptr, nullptr, nullptr));
}

std::int64_t Database::last_inserted_id() const {
    return sqlite3_last_insert_rowid(m_connection.get());
}

void Database::check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_DONE) {
        return;
    }
    if (result == SQLITE_FULL) {
        util::throw_system_error("write " + m_file.string(), ENOSPC);
    }
    // SQLite calls a database malformed when it could not read it.
    if (int code = 0;
        result == SQLITE_CORRUPT &&
        sqlite3_file_control(m_connection.get(), "main", SQLITE_FCNTL_LAST_ERRNO, &code) == SQLITE_OK &&
        code == EIO) {
        util::throw_system_error("read " + m_file.string(), EIO);
    }
    std::string remedy = "Check that the store's disk has room and that you may write there.";
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
        remedy = "Restore it from a backup, or import your bundles into a new store.";
    } else if (result == SQLITE_BUSY) {
        remedy = "Another process is holding the store; try again when it has ended.";
    }
    throw util::Error(fmt::format("cannot use {}: {}", m_file.string(), sqlite3_errmsg(m_connection.get())),
                      remedy, util::Error::Kind::local);
}

} // namespace mirror::store
