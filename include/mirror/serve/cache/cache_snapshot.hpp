#pragma once

#include "mirror/bundle/export.hpp"
#include "mirror/store/scratch.hpp"

namespace mirror::cache {

/// The cache as a snapshot. Eviction cannot take its content while this lives.
class CacheSnapshot : util::Immovable {
public:
    CacheSnapshot(store::Store& store, const std::string& name, util::Progress& progress);

    const model::Snapshot& snapshot() const { return m_snapshot; }
    bundle::Content content() const;

private:
    /// Throws for an entry that a snapshot cannot stand for.
    model::File freeze(const store::CacheEntry& entry);

    store::Cache& m_cache;
    store::Scratch m_scratch;
    model::Snapshot m_snapshot;
    std::vector<store::CachedRepository> m_repositories;
};

} // namespace mirror::cache
