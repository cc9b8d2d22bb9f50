#include "mirror/bundle/inventory.hpp"

#include "mirror/store/blobs.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

Inventory take_inventory(store::Store& store, util::Progress& progress) {
    const auto lock = store.hold_content();
    Inventory inventory;
    std::map<std::string, std::vector<git::Pack>> packs;
    const auto leave_off = [&](const model::Provenance& item, std::string_view damage) {
        progress.warn(fmt::format("{} is damaged, so it is not listed: {}", item.urls.at(0), damage));
    };
    for (const auto& slot : store.index.slots()) {
        const auto snapshot = store::is_unpacked(slot) ? std::nullopt : store.index.find(slot);
        if (!snapshot) {
            continue;
        }
        const util::Activity activity(progress, slot);
        inventory.snapshots.insert(slot);
        for (const auto& file : snapshot->files) {
            if (inventory.files.contains(file.sha256)) {
                continue;
            }
            if (const auto damage = store.content.damage_to(file.sha256, file.size, store::Check::digest)) {
                leave_off(file, *damage);
            } else {
                inventory.files.insert(file.sha256);
            }
        }
        for (const auto& repository : snapshot->repositories) {
            const auto key = repository.key();
            if (!packs.contains(key)) {
                packs[key] = store::sort_packs(store.content.git_objects(key)).sound;
            }
            const util::TempFolder folder;
            if (const auto damage = store::history_damage(packs[key], repository.contents, folder.path())) {
                leave_off(repository, *damage);
            } else {
                git::Repository view(folder.path());
                view.borrow(packs[key]);
                inventory.repositories[key].add(view, repository.contents);
            }
        }
    }
    return inventory;
}

} // namespace mirror::bundle
