#include "mirror/store/cache_database.hpp"

#include "layout.hpp"
#include "mirror/store/formats.hpp"
#include "mirror/util/folder.hpp"
#include "schema.hpp"

#include <fcntl.h>

namespace mirror::store {

void CacheDatabase::create() {
    m_layout.require_writable();
    for (const auto* folder : {"files", "git", "locks"}) {
        m_layout.make_folder(m_layout.cache() / folder);
    }
    if (const auto file = m_layout.cache_database(); !fs::exists(file)) {
        util::sync_path(m_layout.root()); // The folder's creator may have died before syncing.
        util::File::open(file, O_WRONLY | O_CREAT, 0600);
        m_layout.give_to_owner(file);
    }
    tolerating_damage([this] { open(); });
    m_layout.keep_cache_reserve();
}

bool CacheDatabase::open() {
    if (m_is_open) {
        return true;
    }
    if (fs::exists(m_layout.cache_database())) {
        prepare_cache_schema(m_database.emplace(m_layout.cache_database()));
        if (!m_layout.is_read_only()) {
            migrate_if_possible(*m_database, k_cache_format, migrate_cache, m_on_warning);
        }
        m_is_open = true;
    }
    return m_is_open;
}

void CacheDatabase::run(const std::string& sql, std::initializer_list<Database::Value> values,
                        const std::function<void(const Database::Row&)>& on_row) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        m_database->run(sql.c_str(), values, on_row);
    }
}

void CacheDatabase::transact(const std::function<void()>& change) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        Database::Transaction transaction(*m_database, Database::Transaction::Intent::write);
        change();
        transaction.commit();
    }
}

void CacheDatabase::tolerate_damage(util::OnWarning on_damage) {
    const std::scoped_lock lock(m_mutex);
    m_on_damage = std::move(on_damage);
}

void CacheDatabase::tolerating_damage(const std::function<void()>& work) {
    const std::scoped_lock lock(m_mutex);
    try {
        work();
    } catch (const DamagedDatabase& error) {
        if (!m_on_damage) {
            throw;
        }
        if (const auto now = std::chrono::steady_clock::now(); now >= m_next_warning) {
            m_next_warning = now + std::chrono::minutes(1);
            m_on_damage(error);
        }
    }
}

void CacheDatabase::verify() {
    const std::scoped_lock lock(m_mutex);
    // Look at the content before the database, since a daemon may be creating the cache right now.
    const bool has_content = !util::entries_of(m_layout.cached_files()).empty() ||
                             !util::entries_of(m_layout.cached_repositories()).empty();
    if (open()) {
        m_database->require_intact(Database::IntegrityCheck::full);
        const Database::Transaction consistent(*m_database, Database::Transaction::Intent::read);
        require_matching_format(*m_database, "entries", k_cache_format);
    } else if (has_content) {
        throw DamagedDatabase(m_layout.cache_database().string() + " is missing");
    }
}

void CacheDatabase::sync() const {
    util::sync_path(m_layout.cache());
}

bool CacheDatabase::is_old() {
    // Every cache hit calls this, so the format is not read again once it is current.
    m_may_be_old = m_may_be_old && (!open() || m_database->format() < k_cache_format);
    return m_may_be_old && m_is_open;
}

std::string CacheDatabase::entries_table() {
    const std::scoped_lock lock(m_mutex);
    return is_old() ? store::entries_table(*m_database) : "entries";
}

void CacheDatabase::migrate() {
    if (const std::scoped_lock lock(m_mutex); is_old()) {
        transact([this] { migrate_cache(*m_database); });
    }
}

std::int64_t CacheDatabase::now() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

} // namespace mirror::store
