#pragma once

#include "mirror/store/cache_eviction.hpp"

namespace mirror::store {

/// What the daemon fetched on demand, under cache/. It has a database of its own, so that its traffic never
/// holds up the snapshots, and it can be deleted whole. Safe to use from several threads and processes.
struct Cache {
    Cache(const Layout& layout, util::OnWarning on_warning)
        : database(layout, std::move(on_warning)), entries(layout, database), repositories(layout, database) {
    }

    CacheDatabase database;
    CacheEntries entries;
    CacheRepositories repositories;
    CacheEviction eviction{database, entries, repositories};
};

} // namespace mirror::store
