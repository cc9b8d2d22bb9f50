#include "mirror/bundle/import.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

struct Extraction {
    /// Chooses the files to keep. Each is written to the folder, named by its SHA-256.
    std::function<bool(const Member&)> wanted{};
    /// The packs that hold a delta's base. Without this, repositories that need a base are skipped.
    std::function<std::vector<git::Pack>(const model::Repository&)> base_packs{};
    OnRepository on_repository{};
};

util::Error lacks_base(const Reader& reader, const util::Strings& missing) {
    constexpr std::size_t k_most_listed = 10;
    auto message =
        fmt::format("{} is a delta, and the store lacks what it leaves out:", reader.path().string());
    for (std::size_t i = 0; i < std::min(missing.size(), k_most_listed); ++i) {
        message += fmt::format("\n    {}", missing[i]);
    }
    if (missing.size() > k_most_listed) {
        message += fmt::format("\n    and {} more", missing.size() - k_most_listed);
    }
    const auto& names = reader.index().base.snapshots;
    return util::Error(
        message, fmt::format("Import its base first{}, or name that bundle too. Or pack again with --since "
                             "and what `mirror inventory -o FILE` writes here.",
                             names.empty() ? "" : fmt::format(" ({})", util::join(names, ", "))));
}

/// Reads and checks the members, and unpacks the repositories under `folder`.
void extract(Reader& reader, const util::Path& folder, const Extraction& extraction,
             util::Progress& progress) {
    const auto& index = reader.index();
    if (!index.packs.empty()) {
        git::program(); // Fail now if git is missing, rather than after the long read.
    }
    reader.read_members(
        [&](const Member& member) {
            const bool keep =
                (extraction.wanted && extraction.wanted(member)) || util::has(index.packs, member.sha256);
            return keep ? std::optional(folder / member.sha256) : std::nullopt;
        },
        progress);

    for (std::size_t i = 0; i < index.packs.size(); ++i) {
        const auto& repository = index.snapshot.repositories[i];
        const bool needs_base = index.leaves_out_objects(i);
        if (needs_base && !extraction.base_packs) {
            continue;
        }
        const util::Activity activity(progress, repository.urls.at(0));
        git::Repository staged(folder / std::to_string(i));
        try {
            if (!needs_base) {
                staged.add_pack(folder / index.packs[i]);
            } else {
                staged.borrow(extraction.base_packs(repository));
                if (!index.packs[i].empty()) {
                    staged.add_thin_pack(folder / index.packs[i]);
                }
            }
            git::check_complete(staged, repository.contents);
        } catch (const util::Error& error) {
            if (needs_base && error.kind() != util::Error::Kind::local) {
                throw lacks_base(reader, {fmt::format("{}: {}", repository.urls.at(0), error.what())});
            }
            throw reader.blame(error.about(repository.urls.at(0)));
        }
        if (extraction.on_repository) {
            extraction.on_repository(staged, repository);
        }
    }
}

/// Looks for what deltas leave out, in the store and in the bundles that are imported with them.
class BaseFinder {
public:
    BaseFinder(store::Store& store, store::Insertion& insertion) : m_store(store), m_insertion(insertion) {}

    /// Records that the insertion has all of this bundle.
    void note_staged(const Index& index) {
        for (const auto& file : index.snapshot.files) {
            m_sound_files.insert(file.sha256);
        }
    }

    /// A line for each thing that is missing or damaged, unless one of `to_come` may bring it.
    util::Strings missing(const Index& index, const std::vector<const Index*>& to_come = {});

private:
    std::optional<std::string> missing_objects(const Index& index, std::size_t position);

    store::Store& m_store;
    store::Insertion& m_insertion;
    std::set<std::string> m_sound_files;
};

util::Strings BaseFinder::missing(const Index& index, const std::vector<const Index*>& to_come) {
    std::set<std::string> coming_files;
    std::set<std::string> coming_repositories;
    for (const auto* other : to_come) {
        for (const auto& member : other->members) {
            coming_files.insert(member.sha256);
        }
        for (const auto& repository : other->snapshot.repositories) {
            coming_repositories.insert(repository.key());
        }
    }

    util::Strings lines;
    for (const auto& based : index.base.repositories) {
        const auto& repository = index.snapshot.repositories.at(based.first);
        if (coming_repositories.contains(repository.key())) {
            continue;
        }
        if (const auto problem = missing_objects(index, based.first)) {
            lines.push_back(fmt::format("{}: {}", repository.urls.at(0), *problem));
        }
    }
    for (const auto& file : index.snapshot.files) {
        if (!index.leaves_out(file) || coming_files.contains(file.sha256) ||
            m_sound_files.contains(file.sha256)) {
            continue;
        }
        if (const auto damage = m_store.content.damage_to(file.sha256, file.size, store::Check::digest)) {
            lines.push_back(fmt::format("{}: {}", file.urls.at(0), *damage));
        } else {
            m_sound_files.insert(file.sha256);
        }
    }
    return lines;
}

std::optional<std::string> BaseFinder::missing_objects(const Index& index, std::size_t position) {
    const auto& repository = index.snapshot.repositories.at(position);
    const bool needs_all = index.packs.at(position).empty();
    const auto needed = needs_all ? repository.contents.tips() : index.base.repositories.at(position);
    const util::TempFolder folder(m_insertion.scratch());
    git::Repository view(folder.path());
    view.borrow(m_insertion.usable_packs(repository.key()));
    view.set_shallow(repository.contents.shallow);
    if (const auto id = git::first_missing(view, needed)) {
        return fmt::format("the git object {} is missing or damaged", *id);
    }
    try {
        // If the delta has a pack, it may bring these commits' parents, so do not walk to them.
        view.run({"rev-list", "--objects", "--quiet", needs_all ? "--do-walk" : "--no-walk", "--stdin"},
                 git::as_lines(needed));
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return fmt::format("some of its history is missing or damaged ({})", error.what());
    }
    return std::nullopt;
}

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
    // A damaged copy in the store counts as missing, so that an import repairs it.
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

/// Fails early, before any bundle is read, if a delta needs something that no other bundle brings.
void require_bases_available(BaseFinder& finder, const std::vector<Reader*>& readers) {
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

/// Opens a split bundle only once, though a shell's FILE.* names each of its parts.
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

/// Adds the bundles' content to `insertion`: each delta after its base, in whatever order they were named.
void stage_all(store::Insertion& insertion, store::Store& store, std::vector<Reader*> pending,
               util::Progress& progress) {
    BaseFinder finder(store, insertion);
    if (pending.size() > 1) {
        require_bases_available(finder, pending);
    }
    std::stable_partition(pending.begin(), pending.end(),
                          [](const Reader* reader) { return !reader->index().is_delta(); });
    while (!pending.empty()) {
        const auto ready = std::ranges::find_if(
            pending, [&](const Reader* reader) { return finder.missing(reader->index()).empty(); });
        if (ready == pending.end()) {
            throw lacks_base(*pending[0], finder.missing(pending[0]->index()));
        }
        stage(insertion, store, **ready, progress);
        finder.note_staged((*ready)->index());
        pending.erase(ready);
    }
}

/// With more files than this, `unpack` remembers the slots rather than look for every file on each run.
constexpr std::size_t k_most_files_looked_for = 1000;

bool is_present(store::Store& store, const model::Snapshot& snapshot) {
    const auto has_bytes = [&](const auto& file) {
        return !store.content.damage_to(file.sha256, file.size, store::Check::size);
    };
    const auto has_packs = [&](const auto& repository) {
        return !git::packs_in(store.content.git_objects(repository.key())).empty();
    };
    return std::ranges::all_of(snapshot.files, has_bytes) &&
           std::ranges::all_of(snapshot.repositories, has_packs);
}

/// Names the store's note of the slot that a bundle was unpacked to, which saves reading a large index again.
/// The name changes with the file and the trusted keys. Empty unless `bundle` is a regular file.
std::string slot_note_name(const util::Path& bundle, const Trust& trust) {
    struct stat status {};
    if (stat(bundle.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return {};
    }
    auto identity = fmt::format("{} {} {} {} {} {}", status.st_dev, status.st_ino, status.st_size,
                                status.st_mtim.tv_sec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    for (const auto& key : trust) {
        identity += key.fingerprint();
    }
    return "unpacked-" + util::sha256_hex(identity);
}

/// Empty if there is no such note, or its slot is gone.
std::string remembered_slot(store::Store& store, const std::string& note) {
    const auto slot = note.empty() ? std::nullopt : store.read_note(note);
    return slot && store::is_unpacked(*slot) && util::has(store.index.slots(), *slot) ? *slot : "";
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
    stage_all(insertion, store, pending, progress);
    imported.clashes = insertion.commit(additions, policy);
    return imported;
}

void verify(Reader& reader, util::Progress& progress) {
    verify(reader, progress, {});
}

void verify(Reader& reader, util::Progress& progress, const OnRepository& on_repository) {
    const util::TempFolder folder;
    extract(reader, folder.path(), {.on_repository = on_repository}, progress);
}

util::Strings unpack(store::Store& store, const util::Strings& paths, const Trust& trust,
                     util::Progress& progress) {
    util::Strings notes; // Named before the bundles are read, in case one changes meanwhile.
    util::Strings slots;
    for (const auto& path : paths) {
        notes.push_back(slot_note_name(path, trust));
        slots.push_back(remembered_slot(store, notes.back()));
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
    if (files > k_most_files_looked_for && slots.size() == paths.size()) {
        for (std::size_t i = 0; i < notes.size(); ++i) {
            if (!notes[i].empty()) {
                store.write_note(notes[i], slots[i]);
            }
        }
    }
    return slots;
}

bool mend_unpacked(store::Store& store, const util::Path& path, const Trust& trust,
                   util::Progress& progress) {
    Reader reader(path, trust);
    const auto& repositories = reader.index().snapshot.repositories;
    const bool is_damaged =
        !is_present(store, reader.index().snapshot) ||
        std::ranges::any_of(repositories, [&](const auto& repository) {
            return !store::sort_packs(store.content.git_objects(repository.key())).damaged.empty();
        });
    if (is_damaged) {
        put_in_slots(store, {&reader}, progress);
    }
    return is_damaged;
}

} // namespace mirror::bundle
