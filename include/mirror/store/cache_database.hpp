#pragma once

#include "mirror/store/database.hpp"

#include <mutex>

namespace mirror::store {

class Layout;

/// The connection to cache.db, which the parts of the cache share. Safe to use from several threads.
class CacheDatabase {
public:
    CacheDatabase(const Layout& layout, util::OnWarning on_warning)
        : m_layout(layout), m_on_warning(std::move(on_warning)) {}

    /// Until this has been called for a store, its cache reads as empty.
    void create();
    /// From now on a damaged cache.db makes look-ups find nothing, instead of failing, so that snapshots are
    /// still served. `on_damage` hears of it at most once a minute.
    void tolerate_damage(util::OnWarning on_damage);
    /// Throws DamagedDatabase unless cache.db is intact, or there is no cache.
    void verify();
    /// As Database::version; 0 until there is a cache.
    std::uint32_t version() const { return m_is_open ? m_database->version() : 0; }
    /// Call it before deleting what the rows no longer name. The last commit may have failed in its last
    /// sync, or its process may have died there, and a power cut would then undo it.
    void sync() const;

    // For the parts of the cache. `run` and `transact` do nothing if there is no cache.

    void run(const std::string& sql, std::initializer_list<Database::Value> values = {},
             const std::function<void(const Database::Row&)>& on_row = {});
    void transact(const std::function<void()>& change);
    /// Returns false if `work` met damage that is tolerated.
    bool tolerating_damage(const std::function<void()>& work);
    /// What to select entries from, whatever the file's format.
    std::string entries_table();
    /// Throws unless the file is in the present format, or can be brought to it now.
    void migrate();
    /// Only inside `run` or `transact`.
    Database& connection() { return *m_database; }
    /// In microseconds, so that uses keep their order.
    static std::int64_t now();

private:
    bool open();
    bool is_old();

    const Layout& m_layout;
    util::OnWarning m_on_warning;
    std::recursive_mutex m_mutex;
    std::optional<Database> m_database;
    std::atomic<bool> m_is_open = false;
    bool m_may_be_old = true;
    util::OnWarning m_on_damage;
    std::chrono::steady_clock::time_point m_next_warning;
};

} // namespace mirror::store
