#include "cache_cleanup.hpp"

#include "layout.hpp"
#include "mirror/util/folder.hpp"

#include <set>

namespace mirror::store {

void reset_cache(Store& store) {
    const auto& layout = store.layout;
    layout.make_folder(layout.cache() / "locks");
    // The content goes first. A later fetch would build on a repository's folder, which may be damaged too.
    for (const auto& folder : util::entries_of(layout.cached_repositories())) {
        const auto file = layout.cache_lock(folder, "write");
        const auto writing = util::FileLock::acquire(file, util::FileLock::Mode::exclusive);
        layout.hand_over(file);
        fs::remove_all(folder);
    }
    for (const auto& file : util::entries_of(layout.cached_files())) {
        fs::remove_all(file);
    }
    if (fs::exists(layout.cache_database())) {
        fs::rename(layout.cache_database(), aside_of(layout.cache_database()));
    }
    fs::remove(layout.cache_database() += "-journal");
    store.cache.database.create();
    util::sync_path(layout.cache());
}

void for_each_cache_leftover(Store& store, const std::function<void(const util::Path&)>& visit) {
    const auto& layout = store.layout;
    auto& cache = store.cache;
    cache.database.transact([&] {
        cache.database.sync();
        std::set<util::Path> named;
        cache.database.run("SELECT name FROM entries", {},
                           [&](const auto& row) { named.insert(layout.cached_files() / row.text(0)); });
        for (const auto& key : cache.repositories.keys()) {
            named.insert(cache.repositories.folder_of(key));
        }
        for (const auto& file : util::entries_of(layout.cached_files())) {
            if (!named.contains(file)) {
                visit(file);
            }
        }
        for (const auto& folder : util::entries_of(layout.cached_repositories())) {
            if (named.contains(folder)) {
                continue;
            }
            if (const auto unused = util::FileLock::try_acquire(layout.cache_lock(folder, "use"),
                                                                util::FileLock::Mode::exclusive)) {
                visit(folder);
            }
        }
    });
}

} // namespace mirror::store
