#include "mirror/bundle/import.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/store/blobs.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

namespace fs = std::filesystem;

using OnRepository = std::function<void(git::Repository&, const snapshot::Repository&)>;

/// Reads the members into `folder`: the packs, which are then checked, and the files that `wanted` accepts.
void extract(Reader& reader, const util::Path& folder, const std::function<bool(const Member&)>& wanted,
             const OnRepository& on_repository, util::Progress& progress) {
    const auto& index = reader.index();
    if (!index.packs.empty()) {
        git::program(); // Its absence should show before the long read, not after.
    }
    reader.read_members(
        [&](const Member& member) {
            const bool keep = wanted(member) || util::has(index.packs, member.sha256);
            return keep ? std::optional(folder / member.sha256) : std::nullopt;
        },
        progress);

    for (std::size_t i = 0; i < index.packs.size(); ++i) {
        const auto& repository = index.snapshot.repositories[i];
        const util::Activity activity(progress, repository.urls.at(0));
        git::Repository staged(folder / std::to_string(i));
        // Two repositories, or a file, may have the same bytes, so the pack is linked rather than moved.
        const auto pack = staged.path() / "received.pack";
        std::error_code no_links;
        fs::create_hard_link(folder / index.packs[i], pack, no_links);
        if (no_links) {
            fs::copy_file(folder / index.packs[i], pack);
        }
        try {
            staged.add_pack(pack);
            git::check_complete(staged, repository.contents);
        } catch (const util::Error& error) {
            throw reader.blame(error.about(repository.urls.at(0)));
        }
        on_repository(staged, repository);
    }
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
    extract(
        reader, folder, wanted,
        [&](git::Repository& staged, const snapshot::Repository& repository) {
            insertion.add_objects(staged, repository);
        },
        progress);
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

void put_in_slot(store::Store& store, Reader& reader, const std::string& slot, util::Progress& progress) {
    store::Insertion insertion(store);
    stage(insertion, store.layout, reader, progress);
    insertion.commit({{slot, &reader.index().snapshot}}, store::OnPinnedClash::replace);
}

} // namespace

Imported import_bundles(store::Store& store, const util::Strings& paths, store::OnPinnedClash policy,
                        util::Progress& progress) {
    std::vector<Reader> readers(paths.begin(), paths.end());
    Imported imported;
    std::vector<store::Addition> additions;
    for (const auto& reader : readers) {
        imported.snapshots.push_back(reader.index().snapshot);
        additions.push_back({reader.index().snapshot.name, &reader.index().snapshot});
    }
    store::Insertion insertion(store);
    insertion.rehearse(additions, policy);
    for (auto& reader : readers) {
        stage(insertion, store.layout, reader, progress);
    }
    imported.clashes = insertion.commit(additions, policy);
    return imported;
}

std::string unpack(store::Store& store, const util::Path& path, util::Progress& progress) {
    Reader reader(path);
    auto slot = store::unpacked_slot(reader.digest());
    if (!util::has(store.index.slots(), slot) || !is_present(store.layout, reader.index().snapshot)) {
        put_in_slot(store, reader, slot, progress);
    }
    return slot;
}

bool mend_unpacked(store::Store& store, const util::Path& path, util::Progress& progress) {
    Reader reader(path);
    const auto& repositories = reader.index().snapshot.repositories;
    const bool is_damaged =
        std::any_of(repositories.begin(), repositories.end(), [&](const auto& repository) {
            return !store::sort_packs(store.layout.objects(repository.key())).damaged.empty();
        });
    if (is_damaged) {
        put_in_slot(store, reader, store::unpacked_slot(reader.digest()), progress);
    }
    return is_damaged;
}

void verify(Reader& reader, util::Progress& progress) {
    const util::TempFolder folder;
    extract(
        reader, folder.path(), [](const Member&) { return false; },
        [](git::Repository&, const snapshot::Repository&) {}, progress);
}

} // namespace mirror::bundle
