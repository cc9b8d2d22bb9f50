#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/store/blobs.hpp"

namespace mirror::store {

/// An object folder, which is not evicted while `lease` lives.
struct LeasedObjects {
    util::Path folder;
    std::shared_ptr<const void> lease{};
};

/// What a store that is only the local copy of a bucket asks of that bucket, and tells it. Safe to use from
/// several threads. If the bucket is needed and fails, the Error's cause is `unavailable`.
class Remote {
public:
    virtual ~Remote() = default;

    /// False from when the bucket has failed to answer until it answers again.
    virtual bool is_up() const = 0;
    /// Why it is not up.
    virtual std::optional<util::Error> outage() const = 0;
    /// False while a fault of this machine, such as a full disk, keeps the index from following the bucket.
    virtual bool is_following() const = 0;
    virtual std::uint64_t bytes_read() const = 0;

    /// As BlobOpener::open, whether or not `local` has the blob.
    virtual Content open(const Blob& blob, Check check, BlobOpener& local) = 0;
    /// Fetches these packs of a repository, or else all that the snapshots have.
    virtual LeasedObjects git_objects(const std::string& repository_key,
                                      const std::vector<model::BucketPack>* packs) = 0;

    /// These two add what other machines have cached.
    virtual void look_up_url(const std::string& url) = 0;
    /// Returns the failure, if the bucket is known to have it and cannot give it. It asks about one that it
    /// does not know of only if `is_needed`.
    virtual std::optional<util::Error> look_up_repository(const std::string& key, bool is_needed) = 0;
    /// These two report a committed change to the cache.
    virtual void note_url(const std::string& url) = 0;
    virtual void note_repository(const std::string& key) = 0;
    /// Reports that the entry with that name is removed, or with no name that the URL is outdated. Call it
    /// inside the transaction, so that a restart cannot lose it.
    virtual void note_retraction(const std::string& url, const std::string& name) = 0;
    /// True while such changes are on their way to the bucket.
    virtual bool is_sharing() const = 0;

    virtual void add_misses(const std::vector<model::Miss>& misses) = 0;
    /// Those of every daemon, so one may be listed several times.
    virtual std::vector<model::Miss> misses() = 0;
    virtual void clear_misses() = 0;
};

} // namespace mirror::store
