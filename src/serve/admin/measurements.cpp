#include "mirror/util/folder.hpp"
#include "page.hpp"

#include <set>

namespace mirror::admin {

// The size needs a lifetime, since garbage collection changes it without changing the snapshots.
Measurements::Measurements(const serve::Holdings& holdings)
    : m_holdings(holdings),
      m_snapshot_bytes(holdings.store.size_meter(),
                       {.timeout = std::chrono::seconds(2), .lifetime = std::chrono::minutes(1)}) {}

DiskUse Measurements::disk_use() {
    const auto space = fs::space(m_holdings.store.root());
    DiskUse disk = {space.capacity, space.available, {}, m_holdings.store.cache.eviction.usage(), {}};
    for (const auto& summary : browser().summaries()) {
        disk.snapshots.push_back(summary.id);
    }
    disk.snapshot_bytes = m_snapshot_bytes.read(disk.snapshots);
    return disk;
}

SnapshotSize Measurements::size_of(std::int64_t snapshot) {
    if (const std::scoped_lock lock(m_mutex); m_sizes.contains(snapshot)) {
        return m_sizes.at(snapshot);
    }
    SnapshotSize size;
    auto rows = browser();
    rows.for_each({snapshot}, [&](std::int64_t, const model::File& file) {
        ++(file.package ? size.packages : size.files);
        size.bytes += file.size;
        return true;
    });
    std::set<std::string> keys;
    rows.for_each({snapshot}, [&](std::int64_t, const model::Repository& repository) {
        if (keys.insert(repository.key()).second) {
            ++size.repositories;
            const auto& store = m_holdings.store;
            for (const auto& pack : repository.bucket_packs) {
                size.bytes += pack.size + pack.index_size;
            }
            size.bytes +=
                store.remote != nullptr ? 0 : util::size_on_disk(store.content.git_objects(repository.key()));
        }
        return true;
    });
    const std::scoped_lock lock(m_mutex);
    return m_sizes[snapshot] = size;
}

std::vector<OfferedProgram> Measurements::programs(const DaemonInfo& daemon) {
    const std::scoped_lock lock(m_programs_mutex);
    if (m_programs.empty()) {
        m_programs = daemon.find_programs();
    }
    return m_programs;
}

} // namespace mirror::admin
