#include "mirror/store/cache.hpp"
#include "mirror/util/folder.hpp"

#include <set>
#include <utility>

// The parts of Cache that deal with damage, and with what a crash leaves.

namespace mirror::store {

void Cache::tolerate_damage(std::function<void(const util::Error&)> on_damage) {
    const std::scoped_lock lock(m_mutex);
    m_on_damage = std::move(on_damage);
}

bool Cache::outlasting(const std::function<void()>& work) {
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
        return false;
    }
    return true;
}

void Cache::verify() {
    const std::scoped_lock lock(m_mutex);
    // In this order, since a daemon may be making the cache right now.
    const bool has_content = !util::entries_of(files()).empty() || !util::entries_of(repositories()).empty();
    if (open()) {
        m_database->require_intact(Database::Scrutiny::everything);
    } else if (has_content) {
        throw DamagedDatabase(database_file().string() + " is missing");
    }
}

void Cache::reset() {
    m_layout.make_folder(root() / "locks");
    // The content goes first. A later fetch would build on a repository's folder, which may be damaged too.
    for (const auto& folder : util::entries_of(repositories())) {
        const auto file = lock_file(folder, "write");
        const auto writing = util::FileLock::acquire(file, util::FileLock::Mode::exclusive);
        m_layout.hand_over(file);
        fs::remove_all(folder);
    }
    for (const auto& file : util::entries_of(files())) {
        fs::remove_all(file);
    }
    if (fs::exists(database_file())) {
        fs::rename(database_file(), aside_of(database_file()));
    }
    fs::remove(database_file() += "-journal");
    create();
    util::sync_path(root());
}

void Cache::restore_database() {
    if (fs::exists(root())) {
        create();
    }
}

void Cache::settle() const {
    util::sync_path(root());
}

void Cache::for_each_leftover(const std::function<void(const util::Path&)>& visit) {
    transact([&] {
        settle();
        std::set<util::Path> named;
        run("SELECT name FROM entries", {}, [&](const auto& row) { named.insert(files() / row.text(0)); });
        for (const auto& key : repository_keys()) {
            named.insert(folder_of(key));
        }
        for (const auto& file : util::entries_of(files())) {
            if (!named.contains(file)) {
                visit(file);
            }
        }
        for (const auto& folder : util::entries_of(repositories())) {
            if (named.contains(folder)) {
                continue;
            }
            if (const auto unused =
                    util::FileLock::try_acquire(lock_file(folder, "use"), util::FileLock::Mode::exclusive)) {
                visit(folder);
            }
        }
    });
}

} // namespace mirror::store
