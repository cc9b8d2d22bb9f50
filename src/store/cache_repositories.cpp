#include "mirror/store/cache_repositories.hpp"

#include "layout.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

namespace mirror::store {

bool CachedRepository::is_withdrawn() const {
    return fs::exists(folder / "withdrawn");
}

void CacheRepositories::set_withdrawn(const CachedRepository& repository, bool withdrawn) {
    if (repository.is_withdrawn() == withdrawn) {
        return;
    }
    if (withdrawn) {
        util::write_file(repository.folder / "withdrawn", "");
        util::sync_path(repository.folder);
    } else {
        fs::remove(repository.folder / "withdrawn");
    }
    if (m_remote != nullptr) {
        m_remote->note_repository(repository.record.key());
    }
}

util::Path CacheRepositories::folder_of(const std::string& key) const {
    return m_layout.cached_repositories() / util::sha256_hex(key);
}

util::FileLock CacheRepositories::lease(const std::string& key) const {
    return util::FileLock::acquire(m_layout.cache_lock(folder_of(key), "use"), util::FileLock::Mode::shared);
}

util::FileLock CacheRepositories::lock_for_writing(const std::string& key) const {
    return util::FileLock::acquire(m_layout.cache_lock(folder_of(key), "write"),
                                   m_layout.writers_lock_mode());
}

std::optional<CachedRepository> CacheRepositories::find(const std::string& key) {
    const auto find_record = [&] {
        std::string record;
        m_database.tolerating_damage([&] {
            m_database.read("SELECT record FROM repositories WHERE key = ?", {key},
                            [&](const auto& row) { record = row.text(0); });
        });
        return record;
    };
    if (find_record().empty()) { // Look before locking, or any made-up name would leave a lock file.
        return std::nullopt;
    }
    auto held = std::make_shared<util::FileLock>(lease(key));
    std::optional<CachedRepository> found;
    if (const auto record = find_record(); !record.empty()) {
        m_database.tolerating_damage([&] {
            found = CachedRepository{decode_record(m_database.connection(), record, model::read_repository),
                                     util::sha256_hex(record), folder_of(key), std::move(held)};
        });
    }
    return found;
}

util::Strings CacheRepositories::keys() {
    util::Strings found;
    m_database.run("SELECT key FROM repositories ORDER BY key", {},
                   [&](const auto& row) { found.push_back(row.text(0)); });
    return found;
}

void CacheRepositories::put(const model::Repository& repository) {
    const auto key = repository.key();
    const auto folder = folder_of(key);
    for (const auto& changed :
         {folder / "objects/pack", folder / "objects", folder, m_layout.cached_repositories()}) {
        util::sync_path(changed); // Git has synced the packs, but not their names.
    }
    m_database.run("INSERT INTO repositories VALUES (?, ?, ?, ?) "
                   "ON CONFLICT (key) DO UPDATE SET record = excluded.record, cost = excluded.cost",
                   {key, util::compact_json(model::to_json(repository)),
                    static_cast<std::int64_t>(util::size_on_disk(folder)), CacheDatabase::now()});
    if (m_remote != nullptr) {
        m_remote->note_repository(key);
    }
}

bool CacheRepositories::remove(const std::string& key) {
    const auto unused = util::FileLock::try_acquire(m_layout.cache_lock(folder_of(key), "use"),
                                                    util::FileLock::Mode::exclusive);
    if (unused) {
        m_database.run("DELETE FROM repositories WHERE key = ?", {key});
        fs::remove_all(folder_of(key));
    }
    return unused.has_value();
}

void CacheRepositories::discard(const std::string& key) {
    const auto writing = lock_for_writing(key);
    // The folder goes first here. After a crash, a row without its folder shows as damage, whereas the next
    // fetch would reuse a damaged folder that has no row.
    fs::remove_all(folder_of(key));
    m_database.run("DELETE FROM repositories WHERE key = ?", {key});
}

} // namespace mirror::store
