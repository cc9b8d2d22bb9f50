#pragma once

#include "mirror/store/scratch.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::cache {

/// The cache as a snapshot. Its content is safe from eviction while this object lives.
class CacheSnapshot : public store::ContentSource, util::Immovable {
public:
    CacheSnapshot(store::Store& store, const std::string& name, util::Progress& progress);

    const model::Snapshot& snapshot() const { return m_snapshot; }
    store::Content open(const std::string& sha256, std::uint64_t size, store::Check check) override;
    util::Path git_objects(const std::string& repository_key) const override;

private:
    /// Throws if the entry cannot be put in a snapshot.
    model::File to_file(const store::CacheEntry& entry);
    store::Blob blob_of(const std::string& sha256, std::uint64_t size) const;

    store::Cache& m_cache;
    store::Scratch m_scratch;
    store::BlobOpener m_blobs;
    model::Snapshot m_snapshot;
    std::vector<store::CachedRepository> m_repositories;
};

} // namespace mirror::cache
