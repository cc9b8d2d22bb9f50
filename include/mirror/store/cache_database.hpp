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

    /// Creates cache/ and cache.db. A store without them reads as having an empty cache.
    void create();
    /// From now on, look-ups in a damaged cache.db find nothing instead of failing, so that snapshots are
    /// still served. `on_damage` is called at most once a minute.
    void tolerate_damage(util::OnWarning on_damage);
    /// Throws DamagedDatabase unless cache.db is intact, or there is no cache.
    void verify();
    /// As Database::version; 0 until there is a cache.
    std::uint32_t version() const { return m_is_open ? m_database->version() : 0; }
    /// Makes the last commit durable. Call it before deleting files that have no row: that commit's final
    /// sync may have failed or been cut short, and a power cut would then bring the rows back.
    void sync() const;

    // The rest is for the cache's own classes. `run` and `transact` do nothing if there is no cache.

    void run(const std::string& sql, std::initializer_list<Database::Value> values = {},
             const std::function<void(const Database::Row&)>& on_row = {});
    void transact(const std::function<void()>& change);
    /// Runs `work`. Once `tolerate_damage` has been called, this catches any DamagedDatabase that it throws.
    void tolerating_damage(const std::function<void()>& work);
    /// The table or subquery to select entries from, which depends on the file's format.
    std::string entries_table();
    /// Brings the file to the current format if it is older, or throws.
    void migrate();
    /// Only inside `run` or `transact`.
    Database& connection() { return *m_database; }
    /// The time for the `used` columns. It is in microseconds, so that close uses keep their order.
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
