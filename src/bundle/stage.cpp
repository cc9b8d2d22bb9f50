#include "stage.hpp"

#include "base.hpp"
#include "extract.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

void require_space(store::Store& store, const Reader& reader) {
    const auto available = fs::space(store.root()).available;
    std::uint64_t needed = 0;
    for (const auto& member : reader.index().members) {
        if (store.content.damage_to(member.sha256, member.size, store::Check::size)) {
            needed += std::min(member.size, UINT64_MAX - needed);
        }
    }
    if (needed > available) {
        throw util::Error(
            fmt::format("{} needs {} of space in {}, which has {} free", reader.path().string(),
                        util::human_size(needed), store.root().string(), util::human_size(available)),
            "Free some space there (`mirror gc` may help), or choose another disk with --store.");
    }
}

void stage(store::Insertion& insertion, store::Store& store, Reader& reader, util::Progress& progress) {
    require_space(store, reader);
    const auto folder = insertion.scratch() / ("bundle-" + util::random_hex(8));
    fs::create_directory(folder);

    std::set<std::string> files;
    for (const auto& file : reader.index().snapshot.files) {
        files.insert(file.sha256);
    }
    // A damaged copy in the store does not count as held, which is how an import mends it.
    const auto wanted = [&](const Member& member) {
        if (!files.contains(member.sha256) ||
            !store.content.damage_to(member.sha256, member.size, store::Check::digest)) {
            return false;
        }
        insertion.add_blob(folder / member.sha256, member.sha256);
        return true;
    };
    const auto base_packs = [&](const model::Repository& repository) {
        return insertion.usable_packs(repository.key());
    };
    const auto add_objects = [&](git::Repository& staged, const model::Repository& repository) {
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

} // namespace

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

void stage_all(store::Insertion& insertion, store::Store& store, std::vector<Reader*> pending,
               util::Progress& progress) {
    BaseFinder finder(store, insertion);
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
        stage(insertion, store, **ready, progress);
        finder.note_staged((*ready)->index());
        pending.erase(ready);
    }
}

} // namespace mirror::bundle
