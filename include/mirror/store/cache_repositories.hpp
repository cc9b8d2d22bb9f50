#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/store/cache_database.hpp"
#include "mirror/store/remote.hpp"
#include "mirror/util/file.hpp"

namespace mirror::store {

/// A cached repository, which cannot be evicted or removed while this lives.
struct CachedRepository {
    model::Repository record;
    /// Changes whenever `record` does.
    std::string revision;
    /// A bare repository.
    util::Path folder;
    std::shared_ptr<util::FileLock> lease;

    /// True if upstream no longer serves the repository publicly. The cache then stops serving it too, but
    /// keeps its copy in case that changes.
    bool is_withdrawn() const;
};

/// The cache's copies of git repositories: a row for each, and a folder that git fetches into.
class CacheRepositories {
public:
    CacheRepositories(const Layout& layout, CacheDatabase& database, Remote* remote)
        : m_layout(layout), m_database(database), m_remote(remote) {}

    std::optional<CachedRepository> find(const std::string& key);
    util::Strings keys();

    /// The bare repository for git to fetch into, and its object folder.
    util::Path folder_of(const std::string& key) const;
    util::Path git_objects(const std::string& key) const { return folder_of(key) / "objects"; }
    /// Hold both to change that folder. The lease prevents eviction, and the lock waits for other writers.
    util::FileLock lease(const std::string& key) const;
    util::FileLock lock_for_writing(const std::string& key) const;
    /// Records what its folder now holds.
    void put(const model::Repository& repository);
    void set_withdrawn(const CachedRepository& repository, bool withdrawn);

    /// Returns false, and removes nothing, if the repository is in use.
    bool remove(const std::string& key);
    /// Removes a damaged repository without waiting for its readers, which then fail.
    void discard(const std::string& key);

private:
    const Layout& m_layout;
    CacheDatabase& m_database;
    Remote* m_remote;
};

} // namespace mirror::store
