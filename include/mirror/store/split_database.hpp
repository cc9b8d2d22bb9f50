#pragma once

#include "mirror/store/database.hpp"

namespace mirror::store {

/// One connection that writes to a database, and another whose reads do not wait for the first one's commits.
///
/// With a rollback journal, SQLite locks readers out while a commit syncs the disk. WAL does not, but it
/// fails on NFS and in read-only folders. So while the writer holds the lock, this keeps the old content of
/// each page that it overwrites, and the reader sees the database as it was before, with no lock of its own.
class SplitDatabase : util::Immovable {
    class Pages;
    std::unique_ptr<Pages> m_pages;

public:
    explicit SplitDatabase(const util::Path& file);
    ~SplitDatabase();

    /// As Database::run, for a SELECT. Safe to use from several threads, but `on_row` must not use this
    /// object.
    void read(const char* sql, std::initializer_list<Database::Value> values,
              const std::function<void(const Database::Row&)>& on_row);
    /// As Database::version, but the commits of `writer` do not change it.
    std::uint32_t foreign_version() const;

    /// For one thread at a time.
    Database writer;

private:
    Database m_reader;
};

} // namespace mirror::store
