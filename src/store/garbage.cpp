#include "mirror/store/garbage.hpp"

#include "descriptions.hpp"
#include "layout.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/view.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/removal.hpp"
#include "mirror/store/scratch.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <set>

namespace mirror::store {
namespace {

/// All that the index names.
struct Needed {
    struct Repository {
        std::string url;
        std::vector<git::Contents> parts;
    };
    /// By SHA-256.
    std::set<std::string> blobs;
    /// Those that a salvage has kept, but not whole.
    std::set<std::string> partial;
    std::map<util::Path, Repository> repositories;
    /// A snapshot is lost, and any content may be its only copy.
    bool is_incomplete = false;
};

Needed find_needed(Store& store) {
    Needed needed;
    needed.is_incomplete = !lost_snapshots_in(store.layout.descriptions()).empty();
    for (const auto& slot : store.index.slots()) {
        const auto snapshot = store.index.find(slot).value_or(model::Snapshot());
        for (const auto& file : snapshot.files) {
            needed.blobs.insert(file.sha256);
            if (is_salvage_slot(slot) &&
                blob_damage(store.layout.blob_of(file.sha256, file.size), Check::size)) {
                needed.partial.insert(file.sha256);
            }
        }
        for (const auto& repository : snapshot.repositories) {
            auto& entry = needed.repositories[store.layout.objects(repository.key())];
            entry.url = repository.urls.at(0);
            entry.parts.push_back(repository.contents);
        }
    }
    return needed;
}

std::vector<util::Path> unneeded_paths(const Layout& layout, const Needed& needed) {
    std::vector<util::Path> leftovers;
    const auto add_unless = [&](const util::Path& folder, const auto& is_needed) {
        std::ranges::remove_copy_if(util::entries_of(folder), std::back_inserter(leftovers), is_needed);
    };
    add_unless(layout.temporary(), Scratch::is_in_use);
    if (needed.is_incomplete) {
        return leftovers;
    }
    add_unless(layout.blobs(), [&](const auto& path) {
        // What a repair has set aside is kept for as long as it is the only copy.
        const auto blob = util::Path(path).replace_extension();
        return needed.blobs.contains(path.stem()) &&
               (path == blob || (path == damaged_path(blob) && !fs::exists(blob)));
    });
    add_unless(layout.chunk_digests(),
               [&](const auto& path) { return needed.blobs.contains(path.filename()); });
    add_unless(layout.partial_files(),
               [&](const auto& path) { return needed.partial.contains(path.stem()); });
    add_unless(layout.repositories(), [&](const auto& path) { return needed.repositories.contains(path); });
    return leftovers;
}

/// Replaces a repository's packs with one that holds just what its snapshots reach.
void repack(const Layout& layout, const util::Path& objects, const std::vector<git::Contents>& parts) {
    const util::TempFolder folder(layout.temporary());
    git::Repository repository(folder.path());
    repository.borrow(std::vector{objects});
    const auto tips = git::unite_history(repository, parts);

    auto kept = git::packs_in(objects);
    const auto reached = git::count_objects(repository, tips);
    if (kept.size() != 1 || !git::hold_exactly(kept, reached)) {
        kept = git::write_packs(repository, tips, git::Borrowed::include, folder.path() / "repacked");
        publish_packs(layout, kept, objects);
    }
    for (const auto& file : util::entries_of(objects / "pack")) {
        if (std::ranges::none_of(kept, [&](const auto& pack) { return pack.file.stem() == file.stem(); })) {
            delete_pack({util::Path(file).replace_extension(".pack")});
            fs::remove(file);
        }
    }
    if (const auto note = git::prove_exact(repository, tips, reached)) {
        save_exactness_note(layout, objects, *note, folder.path());
    }
}

/// Deletes the packs that the snapshots can do without. Unlike `repack`, it needs no room in the store.
void delete_spare_packs(const util::Path& objects, const std::vector<git::Contents>& parts) {
    // The usual temporary folder may be on the same full disk.
    const auto scratch = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
    auto kept = git::packs_in(objects);
    for (const auto& pack : git::packs_in(objects)) {
        auto others = kept;
        std::erase_if(others, [&](const auto& other) { return other.file == pack.file; });
        const auto is_whole = [&](const git::Contents& part) {
            return !history_damage(others, part, scratch);
        };
        if (!others.empty() && std::ranges::all_of(parts, is_whole) &&
            std::ranges::all_of(others, &git::Pack::is_sound)) {
            // Whoever added the others may have died before syncing them.
            util::sync_path(objects / "pack");
            delete_pack(pack);
            kept = std::move(others);
        }
    }
}

/// Returns why it could not shrink the repository, if so.
std::optional<util::Error> shrink(const Layout& layout, const util::Path& objects,
                                  const Needed::Repository& repository) {
    try {
        try {
            repack(layout, objects, repository.parts);
        } catch (const util::Error& error) {
            if (!is_disk_full(error)) {
                throw;
            }
            delete_spare_packs(objects, repository.parts);
            repack(layout, objects, repository.parts);
        }
    } catch (const util::Error& error) {
        return error.about(repository.url + " is left as it was", "Run `mirror check --deep`.");
    }
    return std::nullopt;
}

} // namespace

std::vector<util::Path> find_leftovers(Store& store) {
    return unneeded_paths(store.layout, find_needed(store));
}

Collected collect_garbage(Store& store, Downloads downloads, const std::function<void()>& on_wait) {
    const auto& layout = store.layout;
    // No Scratch is made, as there may be no room. This lock keeps others from clearing tmp/.
    const auto lock = layout.lock_content(util::FileLock::Mode::exclusive, on_wait);
    store.index.verify(); // A damaged index cannot tell what is needed.
    const auto size_before = util::size_on_disk(layout.root());

    if (const auto no_runs = layout.try_lock_unpacked()) {
        auto unpacked = store.index.slots();
        std::erase_if(unpacked, [](const auto& slot) { return !is_bundle_slot(slot); });
        fs::remove_all(layout.unpacked());
        remove_snapshots(store, unpacked);
    }

    Collected collected;
    const auto needed = find_needed(store);
    util::sync_path(layout.root()); // Or a power cut could undo the last commit of a process that died.
    const auto discard = [&](const util::Path& leftover) {
        std::error_code error;
        fs::remove_all(leftover, error);
        if (error) {
            collected.warnings.emplace_back(
                fmt::format("cannot delete {}: {}", leftover.string(), error.message()));
        }
    };
    for (const auto& leftover : unneeded_paths(layout, needed)) {
        if (downloads == Downloads::discard || !ResumeFolder::is_resume_path(leftover)) {
            discard(leftover);
        }
    }
    try {
        store.cache.for_each_leftover(discard);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged && !is_disk_full(error)) {
            throw;
        }
        collected.warnings.push_back(error);
    }
    if (needed.is_incomplete) {
        collected.warnings.emplace_back(
            "a snapshot is lost, so all content is kept; `mirror check` says more");
    } else {
        for (const auto& [objects, repository] : needed.repositories) {
            if (const auto failure = shrink(layout, objects, repository)) {
                collected.warnings.push_back(*failure);
            }
        }
    }
    store.index.catch_up(); // There may now be room to delete the rows of removed snapshots.
    collected.freed_bytes = size_before - std::min(size_before, util::size_on_disk(layout.root()));
    return collected;
}

} // namespace mirror::store
