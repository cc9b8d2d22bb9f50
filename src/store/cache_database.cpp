#include "mirror/store/cache_database.hpp"

#include "layout.hpp"
#include "mirror/store/formats.hpp"
#include "mirror/util/folder.hpp"
#include "schema.hpp"

#include <utility>

namespace mirror::store {

CacheDatabase::CacheDatabase(const Layout& layout, util::OnWarning on_warning)
    : m_layout(layout), m_file(layout.cache_database()), m_on_warning(std::move(on_warning)) {}

void CacheDatabase::create() {
    m_layout.require_writable();
    for (const auto* folder : {"files", "git", "locks"}) {
        m_layout.make_folder(m_layout.cache() / folder);
    }
    if (!fs::exists(m_file)) {
        util::sync_path(m_layout.root()); // The folder's creator may have died before syncing.
        m_layout.make_file(m_file);
    }
    tolerating_damage([this] { open(); });
    m_layout.keep_cache_reserve();
}

bool CacheDatabase::open() {
    if (m_is_open) {
        return true;
    }
    const std::scoped_lock lock(m_mutex);
    if (!m_is_open && fs::exists(m_file)) {
        // Only once: two daemons that keep failing to open the file would wait for each other's commits.
        if (!std::exchange(m_has_waited, true)) {
            wait_for_other_daemons();
        }
        auto& writer = m_database.emplace(m_file).writer;
        prepare_cache_schema(writer);
        if (!m_layout.is_read_only()) {
            migrate_if_possible(writer, k_cache_format, migrate_cache, m_on_warning);
        }
        m_may_be_old = writer.format() < k_cache_format;
        m_is_open = true;
    }
    return m_is_open;
}

std::uint32_t CacheDatabase::foreign_version() const {
    if (m_is_open) {
        return m_database->foreign_version();
    }
    struct stat status {};
    return stat(m_file.c_str(), &status) == 0 ? static_cast<std::uint32_t>(util::version_number_of(status))
                                              : 0;
}

void CacheDatabase::read(const std::string& sql, std::initializer_list<Database::Value> values,
                         const std::function<void(const Database::Row&)>& on_row) {
    if (open()) {
        m_database->read(sql.c_str(), values, on_row);
    }
}

void CacheDatabase::run(const std::string& sql, std::initializer_list<Database::Value> values,
                        const std::function<void(const Database::Row&)>& on_row) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        m_database->writer.run(sql.c_str(), values, on_row);
    }
}

void CacheDatabase::transact(const std::function<void()>& change) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        Database::Transaction transaction(m_database->writer, Database::Transaction::Intent::write);
        change();
        transaction.commit();
    }
}

void CacheDatabase::tolerate_damage(util::OnWarning on_damage) {
    const std::scoped_lock lock(m_warning_mutex);
    m_on_damage = std::move(on_damage);
}

void CacheDatabase::tolerating_damage(const std::function<void()>& work) {
    try {
        work();
    } catch (const DamagedDatabase& error) {
        const std::scoped_lock lock(m_warning_mutex);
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
        m_database->writer.require_intact(Database::IntegrityCheck::full);
        const Database::Transaction consistent(m_database->writer, Database::Transaction::Intent::read);
        require_matching_format(m_database->writer, "entries", k_cache_format);
    } else if (has_content) {
        throw DamagedDatabase(m_file.string() + " is missing");
    }
}

void CacheDatabase::sync() const {
    util::sync_path(m_layout.cache());
}

bool CacheDatabase::is_old() {
    // Every look-up calls this, so the format is not read again once it is current.
    if (!open() || !m_may_be_old) {
        return false;
    }
    const std::scoped_lock lock(m_mutex);
    return m_may_be_old = m_database->writer.format() < k_cache_format;
}

std::string CacheDatabase::entries_table() {
    if (!is_old()) {
        return "entries";
    }
    const std::scoped_lock lock(m_mutex);
    return store::entries_table(m_database->writer);
}

void CacheDatabase::migrate() {
    if (is_old()) {
        transact([this] { migrate_cache(m_database->writer); });
    }
}

std::int64_t CacheDatabase::now() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

} // namespace mirror::store
