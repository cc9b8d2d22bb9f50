#pragma once

#include "mirror/store/announcements.hpp"
#include "mirror/store/split_database.hpp"

#include <mutex>

namespace mirror::store {

class Layout;

/// cache.db, which the parts of the cache share. Safe to use from several threads.
class CacheDatabase {
public:
    CacheDatabase(const Layout& layout, util::OnWarning on_warning);

    /// Creates cache/ and cache.db. A store without them reads as having an empty cache.
    void create();
    /// From now on, look-ups in a damaged cache.db find nothing instead of failing, so that snapshots are
    /// still served. `on_damage` is called at most once a minute.
    void tolerate_damage(util::OnWarning on_damage);
    /// Throws DamagedDatabase unless cache.db is intact, or there is no cache.
    void verify();
    /// Differs after each commit by another process.
    std::uint32_t foreign_version() const;
    /// True if another daemon has entries to commit.
    bool is_behind_other_daemons() { return !m_announcements.others().empty(); }
    /// Waits for those. The first use of the database does too, so a command sees all earlier downloads.
    void wait_for_other_daemons() { m_announcements.wait_for_others(m_on_warning); }
    /// Makes the last commit durable. Call it before deleting files whose rows were deleted: that commit's
    /// final sync may have failed or been cut short, and a power cut would then bring the rows back.
    void sync() const;

    // The rest is for the cache's own classes. `read`, `run` and `transact` do nothing if there is no cache.

    /// As SplitDatabase::read. It does not see a transaction that is under way.
    void read(const std::string& sql, std::initializer_list<Database::Value> values,
              const std::function<void(const Database::Row&)>& on_row);
    void run(const std::string& sql, std::initializer_list<Database::Value> values = {},
             const std::function<void(const Database::Row&)>& on_row = {});
    void transact(const std::function<void()>& change);
    /// Runs `work`. Once `tolerate_damage` has been called, this catches any DamagedDatabase that it throws.
    void tolerating_damage(const std::function<void()>& work);
    /// The table or subquery to select entries from, which depends on the file's format.
    std::string entries_table();
    /// Brings the file to the current format if it is older, or throws.
    void migrate();
    /// For naming damage, once a row has been read.
    const Database& connection() const { return m_database->writer; }
    Announcements::Held announce_commit() { return m_announcements.announce(); }
    /// The time for the `used` columns. It is in microseconds, so that close uses keep their order.
    static std::int64_t now();

private:
    bool open();
    bool is_old();

    const Layout& m_layout;
    util::Path m_file;
    util::OnWarning m_on_warning;
    /// Held to open the database, and to write.
    std::recursive_mutex m_mutex;
    std::optional<SplitDatabase> m_database;
    bool m_has_waited = false;
    std::atomic<bool> m_is_open = false;
    std::atomic<bool> m_may_be_old = true;
    Announcements m_announcements{m_layout};

    std::mutex m_warning_mutex;
    util::OnWarning m_on_damage;
    std::chrono::steady_clock::time_point m_next_warning;
};

} // namespace mirror::store
