#pragma once

#include "file_copies.hpp"

namespace mirror::bucket {

/// Gives the object folder of a repository in the snapshots. Git needs whole packs on disk, so it first
/// fetches those that are not there.
class PackCopies {
public:
    /// Without `keeps_copies`, the folders lie in `scratch`.
    PackCopies(Bucket& bucket, store::Store& store, FileCopies& files, util::Path scratch, bool keeps_copies,
               util::OnWarning on_warning);

    /// As store::Remote::git_objects. A pack that is damaged in the bucket is left out with a warning, since
    /// other snapshots may do without it.
    store::LeasedObjects objects_of(const std::string& repository_key,
                                    const std::vector<model::BucketPack>* needed);
    /// Lists among the store's Copies the folders that an earlier daemon kept.
    void take_stock();
    void evict_oversized();

private:
    struct Folder {
        util::Path path;
        /// Held to change it. Eviction goes by the lease instead.
        std::mutex mutex;
        std::atomic<std::size_t> leases = 0;
        std::atomic<std::int64_t> released = 0;
        /// What the index had under that version of it.
        std::optional<std::uint32_t> index_version;
        std::map<std::string, model::BucketPack> indexed;
        std::string note;
        /// The versions of each pack's files when they passed, by its id.
        std::map<std::string, std::string> passed;
        /// When to try again each pack that was damaged in the bucket.
        std::map<std::string, std::chrono::steady_clock::time_point> next_tries;
        /// It is larger than the limit by itself. So it is none of the Copies, or it would evict all the
        /// others.
        std::atomic<bool> is_oversized = false;
    };
    class FolderLease;

    Folder& folder_named(const std::string& name);
    void read_index(Folder& folder, const std::string& repository_key);
    static bool has_sound_copy(Folder& folder, const model::BucketPack& pack);
    void fetch(Folder& folder, const model::BucketPack& pack, const std::string& repository_key);
    /// False if it is in use.
    static bool evict(Folder& folder);
    void add_copy(Folder& folder, std::uint64_t bytes, std::int64_t used);

    Bucket& m_bucket;
    store::Store& m_store;
    FileCopies& m_files;
    util::Path m_scratch;
    bool m_keeps_copies;
    util::OnWarning m_on_warning;
    std::mutex m_mutex;
    std::map<std::string, Folder> m_folders;
};

} // namespace mirror::bucket
