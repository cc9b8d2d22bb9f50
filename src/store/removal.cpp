#include "mirror/store/removal.hpp"

#include "layout.hpp"

namespace mirror::store {
namespace {

/// Returns false if `work` failed for a full disk.
bool had_room_for(const std::function<void()>& work) {
    try {
        work();
    } catch (const util::Error& error) {
        if (!is_disk_full(error)) {
            throw;
        }
        return false;
    }
    return true;
}

/// Runs `remove`, which deletes rows and then their content. If not even the reserve makes room for that, the
/// content goes first. A crash then leaves rows that are never served, and that a second removal deletes.
void remove_from_cache(const Layout& layout, const std::function<void()>& remove,
                       const std::function<void()>& remove_content_first, const util::OnWarning& on_warning) {
    if (had_room_for(remove)) {
        return;
    }
    fs::remove(layout.cache_reserve());
    if (!had_room_for(remove) && !had_room_for(remove_content_first)) {
        on_warning(util::Error("the content is deleted, but the disk is still too full to update " +
                                   layout.cache_database().string(),
                               "Once there is room, run `mirror check --repair`."));
    }
    layout.keep_cache_reserve();
}

} // namespace

bool remove_snapshots(Store& store, const util::Strings& names) {
    const auto held = store.index.slots();
    util::Strings slots;
    for (const auto& name : names) {
        const bool is_only_salvaged = !util::has(held, name) && util::has(held, salvage_slot(name));
        store.index.require(slots.emplace_back(is_only_salvaged ? salvage_slot(name) : name));
    }
    const auto remove_all = [&] {
        for (const auto& slot : slots) {
            store.index.remove(slot);
        }
        return true;
    };
    if (slots.empty() || had_room_for([&] { store.index.transact(remove_all); })) {
        return true;
    }
    store.index.remove_without_room(slots);
    return false;
}

void remove_cached_files(Store& store, const util::Strings& keys, const util::OnWarning& on_warning) {
    store.layout.require_writable();
    util::Strings names;
    for (const auto& key : keys) {
        std::ranges::transform(store.cache.entries.of_url(key), std::back_inserter(names), &CacheEntry::name);
    }
    const auto remove = [&] { store.cache.entries.remove(names); };
    const auto remove_content_first = [&] {
        for (const auto& name : names) {
            fs::remove(store.layout.cached_files() / name);
        }
        remove();
    };
    remove_from_cache(store.layout, remove, remove_content_first, on_warning);
}

bool remove_cached_repository(Store& store, const std::string& key, const util::OnWarning& on_warning) {
    bool is_unused = true;
    remove_from_cache(
        store.layout, [&] { is_unused = store.cache.repositories.remove(key); },
        [&] { store.cache.repositories.discard(key); }, on_warning);
    return is_unused;
}

} // namespace mirror::store
