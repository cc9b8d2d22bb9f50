#include "mirror/store/repair.hpp"

#include "layout.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <map>
#include <thread>
#include <utility>

namespace mirror::store {
namespace {

bool is_forbidden(const util::Path& file) {
    return access(file.c_str(), R_OK) != 0 && errno == EACCES;
}

/// Rebuilds a pack's .idx file from the pack. Returns false if the pack itself is damaged.
bool reindex_pack(const Layout& layout, const git::Pack& pack, const util::Path& scratch) {
    const util::TempFolder folder(scratch);
    const auto index = folder.path() / pack.index().filename();
    try {
        git::Repository(folder.path()).run({"index-pack", "-o", index, pack.file});
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return false;
    }
    layout.publish(index, pack.index());
    fs::remove(pack.index().replace_extension(".damaged"));
    util::sync_path(pack.file.parent_path());
    return true;
}

/// Each function returns what it did, for the report, or "" if there was nothing to do.
class Repairer {
public:
    Repairer(Store& store, std::function<void()> on_wait) : m_store(store), m_on_wait(std::move(on_wait)) {}

    std::string mend(const Damage& damage) {
        switch (damage.part) {
        case Damage::Part::description:
            m_store.index.describe(damage.slot);
            return "written again from the index";
        case Damage::Part::file:
        case Damage::Part::repository:
            return mend_content(damage);
        case Damage::Part::cache_index:
            m_store.cache.reset();
            std::this_thread::sleep_for(Database::k_recheck_interval);
            return "made anew, with an empty cache";
        case Damage::Part::cache_entry:
            m_store.cache.entries.remove({damage.key});
            return "dropped";
        case Damage::Part::cached_repository:
            m_store.cache.repositories.discard(damage.key);
            return "dropped";
        case Damage::Part::authority:
            return fmt::format("made anew; the damaged one is now {}. Send a running daemon SIGHUP, and set "
                               "each client up again",
                               renew_authority(m_store.layout).string());
        default:
            return {};
        }
    }

private:
    std::string mend_content(const Damage& damage) {
        const bool is_file = damage.part == Damage::Part::file;
        const auto what = is_file ? damage.blob.sha256 : damage.key;
        if (!m_done.contains(what)) { // Snapshots share content.
            m_done[what] = is_file ? set_aside_file(damage.blob) : mend_packs(damage.key);
        }
        if (is_bundle_slot(damage.slot)) {
            if (const auto no_runs = m_store.layout.try_lock_unpacked()) {
                m_store.index.remove(damage.slot);
                return "dropped; a run reads the bundle itself";
            }
        }
        return m_done[what];
    }

    std::string set_aside_file(const Blob& blob) {
        if (access(blob.path.c_str(), R_OK) != 0) {
            return {}; // An unreadable file is not served anyway, and may be intact.
        }
        // An import may have mended it since, or be about to.
        const auto lock = m_store.layout.lock_content(util::FileLock::Mode::exclusive, m_on_wait);
        if (!fs::exists(blob.path) || !blob_damage(blob, Check::digest)) {
            return {};
        }
        fs::rename(blob.path, damaged_path(blob.path));
        util::sync_path(m_store.layout.blobs());
        return "set aside as " + damaged_path(blob.path).string();
    }

    std::string mend_packs(const std::string& key) {
        Insertion insertion(m_store);
        std::size_t indexed = 0;
        std::size_t withdrawn = 0;
        for (const auto& file : util::entries_of(m_store.layout.objects(key) / "pack")) {
            const git::Pack pack{file};
            const auto is_sound = file.extension() == ".pack" ? pack.try_is_sound() : true;
            // A pack that this user may not read could be intact.
            if (is_sound.value_or(false) || is_forbidden(pack.file) || is_forbidden(pack.index())) {
                continue;
            }
            if (reindex_pack(m_store.layout, pack, insertion.scratch())) {
                ++indexed;
            } else if (fs::exists(pack.index())) {
                ++withdrawn;
                if (!is_sound.has_value()) { // Nothing can be saved from what cannot be read.
                    set_aside(pack);
                }
            }
        }
        if (withdrawn > 0) {
            // Even with nothing to add, an insertion saves what it can from damaged packs, and retires them.
            insertion.usable_packs(key);
            insertion.commit({}, OnPinnedClash::refuse);
            util::sync_path(m_store.layout.objects(key) / "pack");
            return util::count_of(withdrawn, "damaged pack") + " taken out of use";
        }
        return indexed > 0 ? util::count_of(indexed, "pack") + " indexed again" : "";
    }

    Store& m_store;
    std::function<void()> m_on_wait;
    std::map<std::string, std::string> m_done;
};

void mend_index(const Layout& layout, const RepairEvents& events) {
    const auto rebuilt = rebuild_index(layout);
    events.on_repair(
        {layout.index(), Damage::k_all,
         fmt::format("rebuilt with {}{}{}. See that `mirror list` lacks none before you run gc",
                     util::count_of(rebuilt.snapshots, "snapshot"),
                     rebuilt.kept.empty() ? "" : "; the damaged file is now ", rebuilt.kept.string())});
}

} // namespace

CheckReport repair(const util::Path& root, const RepairEvents& events) {
    Layout(root).require_writable();
    auto report = check(root, Check::digest, events.on_warning);
    if (!report.damage.empty() && report.damage[0].part == Damage::Part::index) {
        mend_index(Layout(root), events);
        report = check(root, Check::digest, events.on_warning);
    }
    Store store(root, events.on_warning);
    Repairer repairer(store, events.on_wait);
    for (const auto& damage : report.damage) {
        if (const auto action = repairer.mend(damage); !action.empty()) {
            events.on_repair({damage.url, damage.snapshot, action});
        }
    }
    if (fs::exists(store.layout.cache())) { // A running daemon's empty cache may have lost cache.db.
        store.cache.database.create();
    }
    if (!report.damage.empty()) {
        report = check(store, Check::size); // All that was damaged is now mended or missing.
    }
    return report;
}

} // namespace mirror::store
