#pragma once

#include "mirror/store/content.hpp"
#include "mirror/store/index.hpp"

// A store can also serve snapshots that lie outside it, as those of bundles do. It writes nothing of them.

namespace mirror::store {

/// Answers the index's look-ups for one such snapshot, from memory.
class MountedSnapshot {
public:
    enum class Key { url, package };
    enum class Match { whole, prefix };

    MountedSnapshot(std::string slot, std::shared_ptr<const model::Snapshot> snapshot);

    const std::string& slot() const { return m_slot; }
    const model::Snapshot& snapshot() const { return *m_snapshot; }
    /// The id of the snapshot. Those of its files, and of its repositories, count up from the next.
    std::int64_t id() const { return m_id; }

    void find_files(Key kind, const std::string& key, Match match,
                    std::vector<Held<model::File>>& rows) const;
    void find_repositories(const std::string& key, std::vector<Held<model::Repository>>& rows) const;

private:
    /// Sorted, with positions in the snapshot.
    using Keys = std::vector<std::pair<std::string, std::size_t>>;

    template <typename T>
    void find(const Keys& keys, const std::string& key, Match match, const std::vector<T>& items,
              std::vector<Held<T>>& rows) const;

    std::string m_slot;
    std::shared_ptr<const model::Snapshot> m_snapshot;
    std::int64_t m_id;
    Keys m_urls;
    Keys m_packages;
    Keys m_repositories;
};

/// The content of mounted snapshots. Safe to use from several threads.
class MountedContent {
public:
    virtual ~MountedContent() = default;

    virtual util::Strings slots() const = 0;
    /// Each is checked as it is read.
    virtual std::vector<Content> copies_of(const std::string& sha256, std::uint64_t size) = 0;
    /// The object folders that hold all of a mounted repository. It may have to make them first.
    virtual std::vector<util::Path> git_objects(const std::string& repository_key) = 0;
};

} // namespace mirror::store
