#pragma once

#include "mirror/store/store.hpp"

namespace mirror::bucket {

class ReplicaParts;

/// The local copy of a bucket: a store of its own inside another, which can be thrown away. Its index and its
/// cache's rows repeat the bucket's, and its content comes from the bucket when it is read.
class Replica : util::Immovable {
    std::unique_ptr<ReplicaParts> m_parts;

public:
    enum class Role {
        /// It reads every byte from the bucket, and keeps none. Opening it throws unless the bucket answers.
        command,
        /// It keeps what it reads, and needs a Follower.
        daemon,
    };

    /// The AWS_* variables and files say how to reach `url`.
    Replica(const store::Store& home, const std::string& url, Role role, const util::OnWarning& on_warning);
    ~Replica();

    const std::string& url() const;
    store::Store& store() const;

    /// These bring that store up to date.
    void sync_snapshots() const;
    void sync_cache() const;

    /// One of that store's. Throws if there is none of that name, or if its description is damaged.
    model::Snapshot snapshot(const std::string& name) const;

    /// ReplicaParts is defined only in src/store/bucket.
    ReplicaParts& parts = *m_parts;
};

} // namespace mirror::bucket
