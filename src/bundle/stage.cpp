#include "stage.hpp"

#include "base.hpp"
#include "extract.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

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

bool is_held(const store::Layout& layout, const std::string& sha256, std::uint64_t size, store::Depth depth) {
    return !store::blob_damage({layout.blob(sha256), sha256, size}, depth);
}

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

} // namespace mirror::bundle
