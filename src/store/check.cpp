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
            m_blobs[file.sha256] = blob_damage(m_layout, file.sha256, file.size, m_depth);
        }
        return m_blobs[file.sha256];
    }

    std::optional<std::string> damage_to(const snapshot::Repository& repository) {
        const auto objects = m_layout.objects(repository.key());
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
    for (const auto& leftover : find_leftovers(store)) {
        report.leftover_bytes += util::size_on_disk(leftover);
    }
    return report;
}

} // namespace mirror::store
