#include "mirror/bundle/unpack.hpp"

#include "mirror/store/objects.hpp"
#include "shortcut.hpp"
#include "stage.hpp"

namespace mirror::bundle {
namespace {

/// Up to here, each run sees first that they are all in the store.
constexpr std::size_t k_most_files_looked_for = 1000;

bool is_present(store::Store& store, const model::Snapshot& snapshot) {
    const auto has_bytes = [&](const auto& file) {
        return !store.content.damage_to(file.sha256, file.size, store::Check::size);
    };
    const auto has_packs = [&](const auto& repository) {
        return !git::packs_in(store.content.git_objects(repository.key())).empty();
    };
    return std::all_of(snapshot.files.begin(), snapshot.files.end(), has_bytes) &&
           std::all_of(snapshot.repositories.begin(), snapshot.repositories.end(), has_packs);
}

void put_in_slots(store::Store& store, const std::vector<Reader*>& readers, util::Progress& progress) {
    std::vector<store::Addition> additions;
    additions.reserve(readers.size());
    for (const auto* reader : readers) {
        additions.push_back({store::unpacked_slot(reader->digest()), &reader->index().snapshot});
    }
    store::Insertion insertion(store);
    stage_all(insertion, store, readers, progress);
    insertion.commit(additions, store::OnPinnedClash::replace);
}

} // namespace

util::Strings unpack(store::Store& store, const util::Strings& paths, const Trust& trust,
                     util::Progress& progress) {
    std::vector<Shortcut> shortcuts;
    util::Strings slots;
    for (const auto& path : paths) {
        slots.push_back(shortcuts.emplace_back(store, path, trust).slot().value_or(""));
    }
    if (!util::has(slots, "")) {
        return slots;
    }
    slots.clear();
    auto readers = open_all(paths, trust);
    std::size_t files = 0;
    std::vector<Reader*> absent;
    for (auto& reader : readers) {
        slots.push_back(store::unpacked_slot(reader.digest()));
        files += reader.index().snapshot.files.size();
        if (!util::has(store.index.slots(), slots.back()) || !is_present(store, reader.index().snapshot)) {
            absent.push_back(&reader);
        }
    }
    if (!absent.empty()) {
        put_in_slots(store, absent, progress);
    }
    for (std::size_t i = 0;
         files > k_most_files_looked_for && slots.size() == paths.size() && i < paths.size(); ++i) {
        shortcuts[i].remember(slots[i]);
    }
    return slots;
}

bool mend_unpacked(store::Store& store, const util::Path& path, const Trust& trust,
                   util::Progress& progress) {
    Reader reader(path, trust);
    const auto& repositories = reader.index().snapshot.repositories;
    const bool is_damaged =
        !is_present(store, reader.index().snapshot) ||
        std::any_of(repositories.begin(), repositories.end(), [&](const auto& repository) {
            return !store::sort_packs(store.content.git_objects(repository.key())).damaged.empty();
        });
    if (is_damaged) {
        put_in_slots(store, {&reader}, progress);
    }
    return is_damaged;
}

} // namespace mirror::bundle
