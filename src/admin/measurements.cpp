#include "measurements.hpp"

#include "mirror/util/folder.hpp"

#include <set>

namespace mirror::admin {

DiskUse Measurements::disk_use() {
    // A collection of garbage changes the size and not the snapshots.
    constexpr std::chrono::minutes k_longest_remembered{1};
    const auto& layout = m_holdings.store.layout;
    const auto space = std::filesystem::space(layout.root());
    DiskUse disk = {space.capacity, space.available, 0, m_holdings.store.cache.usage(), {}};
    for (const auto& summary : browser().summaries()) {
        disk.snapshots.push_back(summary.id);
    }

    const auto now = std::chrono::steady_clock::now();
    std::unique_lock lock(m_mutex);
    disk.snapshot_bytes = m_disk.snapshot_bytes;
    if (m_walked && now - *m_walked < k_longest_remembered && disk.snapshots == m_disk.snapshots) {
        return disk;
    }
    // Whoever asks meanwhile gets the old figure, rather than a walk of their own.
    m_walked = now;
    m_disk = disk;
    lock.unlock();
    disk.snapshot_bytes = util::size_on_disk(layout.blobs()) + util::size_on_disk(layout.repositories());
    lock.lock();
    m_disk.snapshot_bytes = disk.snapshot_bytes;
    return disk;
}

SnapshotSize Measurements::size_of(std::int64_t snapshot) {
    if (const std::scoped_lock lock(m_mutex); m_sizes.contains(snapshot)) {
        return m_sizes.at(snapshot);
    }
    SnapshotSize size;
    auto rows = browser();
    rows.for_each({snapshot}, [&](std::int64_t, const snapshot::File& file) {
        ++(file.python ? size.packages : size.files);
        size.bytes += file.size;
        return true;
    });
    std::set<std::string> keys;
    rows.for_each({snapshot}, [&](std::int64_t, const snapshot::Repository& repository) {
        if (keys.insert(repository.key()).second) {
            ++size.repositories;
            size.bytes += util::size_on_disk(m_holdings.store.layout.objects(repository.key()));
        }
        return true;
    });
    const std::scoped_lock lock(m_mutex);
    return m_sizes[snapshot] = size;
}

} // namespace mirror::admin
