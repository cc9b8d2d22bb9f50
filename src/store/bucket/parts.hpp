#pragma once

#include "index_sync.hpp"
#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/scratch.hpp"
#include "pack_copies.hpp"
#include "shared_cache.hpp"
#include "shared_misses.hpp"

namespace mirror::bucket {

/// The bucket, its local copy, and what keeps the two in step. It hands each of the store's calls to one of
/// them.
class ReplicaParts final : public store::Remote {
    util::FileLock m_in_use;
    std::shared_ptr<Bucket> m_bucket;

public:
    ReplicaParts(const util::Path& root, util::FileLock in_use, std::shared_ptr<Bucket> opened,
                 Replica::Role role, const util::OnWarning& warn);

    bool is_up() const override { return bucket.is_up(); }
    std::optional<util::Error> outage() const override { return bucket.outage(); }
    bool is_following() const override { return !is_stuck; }
    std::uint64_t bytes_read() const override { return bucket.bytes_read(); }

    store::Content open(const store::Blob& blob, store::Check check, store::BlobOpener& local) override {
        return files.open(blob, check, local);
    }
    store::LeasedObjects git_objects(const std::string& key,
                                     const std::vector<model::BucketPack>* needed) override {
        return packs.objects_of(key, needed);
    }

    void look_up_url(const std::string& url) override { cache.look_up_url(url); }
    std::optional<util::Error> look_up_repository(const std::string& key, bool is_needed) override {
        return cache.repositories.look_up(key, is_needed);
    }
    void note_url(const std::string& url) override { cache.queue_url(url); }
    void note_repository(const std::string& key) override {
        cache.repositories.note_change(key);
        cache.queue_repository(key);
    }
    void note_retraction(const std::string& url, const std::string& name) override {
        cache.queue_retraction(url, name);
    }
    bool is_sharing() const override { return bucket.is_up() && cache.outbox.is_busy(); }

    void add_misses(const std::vector<model::Miss>& added) override { miss_lists.add(added); }
    std::vector<model::Miss> misses() override { return miss_lists.all(); }
    void clear_misses() override { miss_lists.clear(); }

    const util::OnWarning on_warning;
    std::atomic<bool> is_stuck = false;
    Bucket& bucket = *m_bucket;
    store::Store store;
    store::Scratch scratch{store.layout};
    IndexSync index{bucket, store};
    SharedMisses miss_lists{bucket};
    SharedCache cache;
    PackCopies packs;
    /// Last, so that its threads end before the rest is destroyed.
    FileCopies files;
};

util::Error no_such_snapshot(const Replica& replica, const std::string& name);

} // namespace mirror::bucket
