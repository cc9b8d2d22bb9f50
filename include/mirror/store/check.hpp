#pragma once

#include "mirror/store/blobs.hpp"
#include "mirror/store/store.hpp"

namespace mirror::store {

struct Damage {
    /// Values of `snapshot` for damage that belongs to no single snapshot.
    static constexpr const char* k_cache = "the cache";
    static constexpr const char* k_all = "every snapshot";
    static constexpr const char* k_store = "the store";

    enum class Part {
        index,
        description,
        /// A whole snapshot, which a rebuild could not bring back.
        snapshot,
        file,
        repository,
        cache_index,
        cache_entry,
        cached_repository,
        authority,
        trusted_keys,
    };

    Part part;
    /// A path, for what has no URL.
    std::string url;
    std::string snapshot;
    std::string problem;
    std::string remedy;
    /// The other URLs that the damaged item is served under.
    util::Strings mirrors{};
    std::string slot{};
    /// What a repair works on: a stored file, or else a repository's key or a cache entry's name.
    Blob blob{};
    std::string key{};
};

struct CheckReport {
    std::size_t snapshots = 0;
    std::size_t files = 0;
    std::size_t repositories = 0;
    CacheUsage cache;
    std::vector<Damage> damage;
    std::uint64_t leftover_bytes = 0;
};

/// Checks the index, all content that it names, and the cache. Repairs nothing. If the index is damaged, only
/// that is reported.
CheckReport check(Store& store, Check depth);
/// The same, for a store that may fail to open. It also checks the certificate authority.
CheckReport check(const util::Path& root, Check depth, const util::OnWarning& on_warning);

} // namespace mirror::store
