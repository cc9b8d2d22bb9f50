#pragma once

#include "mirror/serve/admin/slow_figure.hpp"
#include "mirror/serve/holdings.hpp"
#include "mirror/store/browser.hpp"

#include <mutex>

namespace mirror::admin {

struct DiskUse {
    // Of the store's file system.
    std::uint64_t total = 0;
    std::uint64_t free = 0;
    /// The content of all snapshots, served or not. Nothing until the store has first been walked.
    std::optional<std::uint64_t> snapshot_bytes;
    store::CacheUsage cache;
    /// The ids of the snapshots that are served.
    std::vector<std::int64_t> snapshots;
};

struct SnapshotSize {
    std::uint64_t repositories = 0;
    /// Other than the packages.
    std::uint64_t files = 0;
    std::uint64_t packages = 0;
    /// With what it shares with other snapshots.
    std::uint64_t bytes = 0;
};

/// Sizes that take a walk through the store, remembered so that polling is cheap. Safe to use from several
/// threads.
class Measurements {
public:
    explicit Measurements(const serve::Holdings& holdings);

    store::Browser browser() const { return {m_holdings.store.layout, m_holdings.scope}; }

    DiskUse disk_use();
    SnapshotSize size_of(std::int64_t snapshot);

private:
    const serve::Holdings& m_holdings;
    SlowFigure m_snapshot_bytes;
    std::mutex m_mutex;
    std::map<std::int64_t, SnapshotSize> m_sizes;
};

} // namespace mirror::admin
