#pragma once

#include "command.hpp"
#include "mirror/store/bucket/replica.hpp"

namespace mirror::tool {

/// --bucket, or else MIRROR_BUCKET.
class BucketOption {
public:
    void declare(Syntax& syntax,
                 const char* help = "Use s3://NAME/PREFIX instead of the store [MIRROR_BUCKET]");
    /// Empty if there is none, or if --bucket was given as empty.
    std::string url() const;

private:
    std::optional<std::string> m_flag;
};

/// The snapshots and the cache that a command works on: the store's, or a bucket's.
struct Location {
    Location(const Invocation& invocation, const BucketOption& bucket);

    /// The store, or else the local copy of the bucket with its snapshots brought up to date.
    store::Store& synced_store();
    /// One of that store's snapshots.
    model::Snapshot snapshot(const std::string& name);
    /// The store's path, or the bucket's URL.
    std::string name() const;

    store::Store home;
    /// Null without a bucket.
    std::unique_ptr<bucket::Replica> replica;
};

} // namespace mirror::tool
