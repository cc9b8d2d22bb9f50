#include "mirror/store/check.hpp"

#include "mirror/store/garbage.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {
namespace {

/// Remembers its verdicts, since snapshots share content.
class Inspector {
public:
    Inspector(const Layout& layout, Depth depth) : m_layout(layout), m_depth(depth) {}

    std::optional<std::string> damage_to(const snapshot::File& file) {
        if (!m_blobs.contains(file.sha256)) {
            m_blobs[file.sha256] = blob_damage(blob_of(m_layout, file), m_depth);
        }
        return m_blobs[file.sha256];
    }

    std::optional<std::string> damage_to(const snapshot::Repository& repository) {
        const auto objects = m_layout.objects(repository.key());
        if (m_packs.contains(objects) && !damage_to(repository, objects)) {
            return std::nullopt;
        }
        m_packs.erase(objects); // An import may have added packs since they were listed.
        return damage_to(repository, objects);
    }

    std::optional<std::string> damage_to(const snapshot::Repository& repository, const util::Path& objects) {
        if (!m_packs.contains(objects)) {
            m_packs[objects] =
                m_depth == Depth::deep ? sort_packs(objects) : SortedPacks{git::packs_in(objects), {}};
        }
        const auto& packs = m_packs[objects];
        const auto damage = history_damage(packs.sound, repository.contents, m_scratch.path());
        return damage && !packs.damaged.empty() ? "its stored git objects do not match their checksum"
                                                : damage;
    }

private:
    const Layout& m_layout;
    Depth m_depth;
    util::TempFolder m_scratch; // Outside the store, whose disk may be full.
    std::map<std::string, std::optional<std::string>> m_blobs;
    std::map<util::Path, SortedPacks> m_packs;
};

void check_cache(Cache& cache, Inspector& inspector, Depth depth, CheckReport& report) {
    for (const auto& entry : cache.all_entries()) {
        const auto problem = blob_damage(cache.blob_of(entry), depth);
        // A daemon may have evicted it meanwhile.
        const auto now = problem ? cache.entries_for(entry.url) : std::vector<CacheEntry>();
        if (std::any_of(now.begin(), now.end(),
                        [&](const auto& other) { return other.name == entry.name; })) {
            report.damage.push_back({entry.url, Damage::k_cache, *problem});
        }
    }
    for (const auto& key : cache.repository_keys()) {
        const auto unchanging = cache.lock_for_writing(key);
        const auto cached = cache.repository(key);
        if (const auto problem =
                cached ? inspector.damage_to(cached->record, cached->folder / "objects") : std::nullopt) {
            report.damage.push_back({cached->record.urls.at(0), Damage::k_cache, *problem});
        }
    }
    cache.for_each_leftover(
        [&](const util::Path& path) { report.leftover_bytes += util::size_on_disk(path); });
    report.cache = cache.usage();
}

} // namespace

CheckReport check(Store& store, Depth depth) {
    const auto lock = store.layout.lock_content(util::FileLock::Mode::shared);
    CheckReport report;
    for (const auto& problem : store.index.integrity_problems()) {
        report.damage.push_back({store.layout.index(), "every snapshot", problem});
    }
    Inspector inspector(store.layout, depth);
    for (const auto& slot : store.index.slots()) {
        const auto snapshot = store.index.find(slot).value_or(snapshot::Snapshot());
        const auto inspect = [&](const auto& items) {
            for (const auto& item : items) {
                if (const auto problem = inspector.damage_to(item)) {
                    report.damage.push_back({item.urls.at(0),
                                             snapshot.name + (is_unpacked(slot) ? ", unpacked by run" : ""),
                                             *problem});
                }
            }
            return items.size();
        };
        ++report.snapshots;
        report.files += inspect(snapshot.files);
        report.repositories += inspect(snapshot.repositories);
    }
    check_cache(store.cache, inspector, depth, report);
    for (const auto& leftover : find_leftovers(store)) {
        report.leftover_bytes += util::size_on_disk(leftover);
    }
    return report;
}

} // namespace mirror::store
