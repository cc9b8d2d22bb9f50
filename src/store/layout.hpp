#pragma once

#include "mirror/store/blobs.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {

/// The room that a file takes, in whole blocks.
constexpr std::uint64_t room_for(std::uint64_t size) {
    constexpr std::uint64_t k_block = 4096;
    return (size + k_block - 1) / k_block * k_block;
}

/// The paths in a store, and crash-safe ways to put files there.
class Layout {
public:
    /// Makes the store's folders if they are missing, and an empty index file for a store with no content.
    explicit Layout(const util::Path& root);

    const util::Path& root() const { return m_root; }
    /// True for a store that this user can only read. Its scratch files then lie in the temporary folder.
    bool is_read_only() const { return m_stand_in.has_value(); }
    void require_writable() const;
    /// How to take a lock that keeps writers out. Whoever cannot write may only share it.
    util::FileLock::Mode writers_lock_mode() const {
        return is_read_only() ? util::FileLock::Mode::shared : util::FileLock::Mode::exclusive;
    }

    util::Path index() const { return m_root / "index.db"; }
    util::Path misses() const { return m_root / "misses.db"; }
    util::Path traffic() const { return m_root / "traffic.db"; }
    /// What the index can be rebuilt from.
    util::Path descriptions() const { return m_root / "snapshots"; }
    util::Path blobs() const { return m_root / "blobs/sha256"; }
    util::Path blob(const std::string& sha256) const { return blobs() / sha256; }
    util::Path chunk_digests() const { return m_root / "chunks"; }
    Blob blob_of(const std::string& sha256, std::uint64_t size) const {
        return {blob(sha256), sha256, size, chunk_digests() / sha256};
    }
    /// Files of which a salvage got only some chunks.
    util::Path partial_files() const { return m_root / "partial"; }
    /// What had to be copied out of bundles that are served in place.
    util::Path unpacked() const { return writable_root() / "unpacked"; }
    util::Path repositories() const { return m_root / "git"; }
    /// The object folder that all snapshots of a repository share.
    util::Path objects(const std::string& repository_key) const;
    /// A read-only store that has no authority gets one that lasts as long as this process.
    util::Path authority() const {
        return (util::entries_of(m_root / "ca").empty() ? writable_root() : m_root) / "ca";
    }
    /// The local copies of buckets.
    util::Path replicas() const { return m_root / "buckets"; }
    util::Path temporary() const { return writable_root() / "tmp"; }
    util::Path cache() const { return m_root / "cache"; }
    util::Path cache_database() const { return cache() / "cache.db"; }
    util::Path cached_files() const { return cache() / "files"; }
    util::Path cached_chunk_digests() const { return cache() / "chunks"; }
    util::Path cached_repositories() const { return cache() / "git"; }
    util::Path private_hosts() const { return cache() / "private-hosts"; }
    /// A file that only takes up room, which is given up to remove something from the cache on a full disk.
    util::Path cache_reserve() const { return cache() / "reserve"; }
    util::Path cache_commit_lock(unsigned number) const {
        return cache() / "locks" / ("commit." + std::to_string(number));
    }
    /// `kind` is "use" or "write".
    util::Path cache_lock(const util::Path& repository_folder, const char* kind) const {
        return cache() / "locks" / (repository_folder.filename().string() + '.' + kind);
    }

    /// True if there are descriptions, repositories or blobs, which all need an index.
    bool has_content() const;
    /// Hold it to change the snapshots or their descriptions. If both are needed, take `lock_content` first.
    util::FileLock lock_index() const;

    /// Shared to add or copy content; exclusive to delete it. Calls `on_wait` if it has to wait.
    util::FileLock lock_content(util::FileLock::Mode mode, const std::function<void()>& on_wait = {}) const;
    /// Shared while anything that was unpacked from a bundle is in use; exclusive to delete it.
    util::Path unpacked_lock() const { return m_root / "unpacked.lock"; }
    std::optional<util::FileLock> try_lock_unpacked() const {
        return util::FileLock::try_acquire(unpacked_lock(), util::FileLock::Mode::exclusive);
    }

    /// Makes an empty file for the store's owner, unless there is one.
    void make_file(const util::Path& file) const;
    /// Makes a folder and its parents, durably.
    void make_folder(const util::Path& folder) const;
    /// Gives it to the owner, and syncs it.
    void make_durable(const util::Path& path) const;
    /// The same for verified files, which it also makes read-only.
    void seal_durably(const std::vector<std::string_view>& files) const;
    /// Syncs a finished file or flat folder, and renames it into place. The caller syncs the parent of `to`.
    void publish(const util::Path& from, const util::Path& to) const;
    /// Makes `cache_reserve` if there is room.
    void keep_cache_reserve() const;
    /// When running as root, gives a new file to the store's owner, which may be a service account.
    void give_to_owner(const util::Path& path) const;
    /// The same for a folder, with all that is in it.
    void give_tree_to_owner(const util::Path& folder) const;

private:
    void refuse_unrelated_folder() const;
    const util::Path& writable_root() const { return m_stand_in ? m_stand_in->path() : m_root; }

    util::Path m_root;
    struct stat m_root_status {};
    std::optional<util::TempFolder> m_stand_in;
};

} // namespace mirror::store
