#include "mirror/bundle/import.hpp"

#include "base.hpp"
#include "extract.hpp"
#include "mirror/store/blobs.hpp"
#include "parts.hpp"
#include "shortcut.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

namespace fs = std::filesystem;

/// Up to here, each run sees first that they are all in the store.
constexpr std::size_t k_most_files_looked_for = 1000;

/// A shell's FILE.* names a split bundle many times, and it is read once.
std::vector<Reader> open_all(const util::Strings& paths, const Trust& trust) {
    std::vector<Reader> readers;
    std::set<util::Path> split;
    for (const auto& path : paths) {
        if (const auto whole = split_bundle_at(path); !whole || split.insert(*whole).second) {
            readers.emplace_back(path, trust);
        }
    }
    return readers;
}

bool is_held(const store::Layout& layout, const std::string& sha256, std::uint64_t size, store::Depth depth) {
    return !store::blob_damage({layout.blob(sha256), sha256, size}, depth);
}

void require_space(const store::Layout& layout, const Reader& reader) {
    const auto available = fs::space(layout.root()).available;
    std::uint64_t needed = 0;
    for (const auto& member : reader.index().members) {
        if (!is_held(layout, member.sha256, member.size, store::Depth::shallow)) {
            needed += std::min(member.size, UINT64_MAX - needed);
        }
    }
    if (needed > available) {
        throw util::Error(
            fmt::format("{} needs {} of space in {}, which has {} free", reader.path().string(),
                        util::human_size(needed), layout.root().string(), util::human_size(available)),
            "Free some space there (`mirror gc` may help), or choose another disk with --store.");
    }
}

void stage(store::Insertion& insertion, const store::Layout& layout, Reader& reader,
           util::Progress& progress) {
    require_space(layout, reader);
    const auto folder = insertion.scratch() / ("bundle-" + util::random_hex(8));
    fs::create_directory(folder);

    std::set<std::string> files;
    for (const auto& file : reader.index().snapshot.files) {
        files.insert(file.sha256);
    }
    // A damaged copy in the store does not count as held, which is how an import mends it.
    const auto wanted = [&](const Member& member) {
        if (!files.contains(member.sha256) ||
            is_held(layout, member.sha256, member.size, store::Depth::deep)) {
            return false;
        }
        insertion.add_blob(folder / member.sha256, member.sha256);
        return true;
    };
    const auto base_packs = [&](const snapshot::Repository& repository) {
        return insertion.usable_packs(repository.key());
    };
    const auto add_objects = [&](git::Repository& staged, const snapshot::Repository& repository) {
        insertion.add_objects(staged, repository);
    };
    extract(reader, folder, {wanted, base_packs, add_objects}, progress);
}

/// Refuses, before any of several bundles is read, a delta that needs what none of the others can bring.
void require_bases_in_sight(BaseFinder& finder, const std::vector<Reader*>& readers) {
    for (const auto* reader : readers) {
        std::vector<const Index*> others;
        for (const auto* other : readers) {
            if (other != reader) {
                others.push_back(&other->index());
            }
        }
        if (const auto missing = finder.missing(reader->index(), others); !missing.empty()) {
            throw lacks_base(*reader, missing);
        }
    }
}

/// Stages each delta after its base, in whatever order they were named.
void stage_all(store::Insertion& insertion, const store::Layout& layout, std::vector<Reader*> pending,
               util::Progress& progress) {
    BaseFinder finder(layout, insertion);
    if (pending.size() > 1) {
        require_bases_in_sight(finder, pending);
    }
    std::stable_partition(pending.begin(), pending.end(),
                          [](const Reader* reader) { return !reader->index().is_delta(); });
    while (!pending.empty()) {
        const auto ready = std::find_if(pending.begin(), pending.end(), [&](const Reader* reader) {
            return finder.missing(reader->index()).empty();
        });
        if (ready == pending.end()) {
            throw lacks_base(*pending[0], finder.missing(pending[0]->index()));
        }
        stage(insertion, layout, **ready, progress);
        finder.note_staged((*ready)->index());
        pending.erase(ready);
    }
}

bool is_present(const store::Layout& layout, const snapshot::Snapshot& snapshot) {
    const auto has_bytes = [&](const auto& file) {
        return is_held(layout, file.sha256, file.size, store::Depth::shallow);
    };
    const auto has_packs = [&](const auto& repository) {
        return !git::packs_in(layout.objects(repository.key())).empty();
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
    stage_all(insertion, store.layout, readers, progress);
    insertion.commit(additions, store::OnPinnedClash::replace);
}

} // namespace

Imported import_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress) {
    auto readers = open_all(paths, trust);
    std::vector<Reader*> pending;
    Imported imported;
    std::vector<store::Addition> additions;
    for (auto& reader : readers) {
        pending.push_back(&reader);
        imported.snapshots.push_back(reader.index().snapshot);
        additions.push_back({reader.index().snapshot.name, &reader.index().snapshot});
    }
    store::Insertion insertion(store);
    insertion.rehearse(additions, policy);
    stage_all(insertion, store.layout, pending, progress);
    imported.clashes = insertion.commit(additions, policy);
    return imported;
}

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
        if (!util::has(store.index.slots(), slots.back()) ||
            !is_present(store.layout, reader.index().snapshot)) {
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
        !is_present(store.layout, reader.index().snapshot) ||
        std::any_of(repositories.begin(), repositories.end(), [&](const auto& repository) {
            return !store::sort_packs(store.layout.objects(repository.key())).damaged.empty();
        });
    if (is_damaged) {
        put_in_slots(store, {&reader}, progress);
    }
    return is_damaged;
}

void verify(Reader& reader, util::Progress& progress) {
    const util::TempFolder folder;
    extract(reader, folder.path(), {}, progress);
}

} // namespace mirror::bundle
