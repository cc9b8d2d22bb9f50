#pragma once

#include "mirror/store/blobs.hpp"
#include "mirror/store/store.hpp"

namespace mirror::store {

struct Damage {
    /// Stands in the place of a snapshot's name.
    static constexpr const char* k_cache = "the cache";

    std::string url;
    std::string snapshot;
    std::string problem;
};

struct CheckReport {
    std::size_t snapshots = 0;
    std::size_t files = 0;
    std::size_t repositories = 0;
    CacheUsage cache;
    std::vector<Damage> damage;
    std::uint64_t leftover_bytes = 0;
};

/// Looks for everything that the index names. Changes nothing.
CheckReport check(Store& store, Depth depth);

} // namespace mirror::store
