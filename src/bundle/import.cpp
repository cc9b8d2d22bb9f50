#include "mirror/bundle/import.hpp"

#include "base.hpp"
#include "mirror/bundle/in_place.hpp"
#include "mirror/store/bucket/snapshots.hpp"
#include "mirror/store/replaced.hpp"
#include "parts.hpp"
#include "staging.hpp"

namespace mirror::bundle {
namespace {

bool is_salvaged(const Reader& reader, const util::Strings& slots) {
    return util::has(slots, store::salvage_slot(reader.index().snapshot.name));
}

/// After a salvage, a missing part may hold nothing that is still wanted.
Reader open_to_import(const util::Path& path, const Trust& trust, const util::Strings& slots) {
    try {
        return Reader(path, trust);
    } catch (const util::Error&) {
        auto first = Reader::try_first_part(path, trust);
        if (!first || !is_salvaged(*first, slots)) {
            throw;
        }
        return std::move(*first);
    }
}

void stage(Staging& staging, Reader& reader, const util::Strings& slots, util::Progress& progress) {
    const auto& index = reader.index();
    staging.read(reader, is_salvaged(reader, slots), progress);
    for (const auto& file : index.snapshot.files) {
        if (index.base.partial.contains(file.sha256) && !staging.complete(file)) {
            throw lacks_base(reader,
                             {file.urls.at(0) + ": its pieces do not complete what was salvaged of it"});
        }
    }
    for (std::size_t position = 0; position < index.packs.size(); ++position) {
        staging.add_repository(reader, position, progress);
    }
}

/// Adds the bundles' content to `insertion`: each delta after its base, in whatever order they were named.
void stage_all(store::Store& store, store::Insertion& insertion, std::vector<Reader*> pending,
               const util::Strings& slots, std::list<Staging>& stagings, util::Progress& progress) {
    BaseFinder finder(
        store, store::Check::digest, [&](const auto& key) { return insertion.usable_packs(key); },
        insertion.scratch());
    if (pending.size() > 1) {
        finder.require_available(pending);
    }
    std::stable_partition(pending.begin(), pending.end(),
                          [](const Reader* reader) { return !reader->index().is_delta(); });
    while (!pending.empty()) {
        const auto ready = std::ranges::find_if(
            pending, [&](const Reader* reader) { return finder.missing(reader->index()).empty(); });
        if (ready == pending.end()) {
            throw lacks_base(*pending[0], finder.missing(pending[0]->index()));
        }
        auto& reader = **ready;
        stage(stagings.emplace_back(store, insertion, reader.index(), reader.path()), reader, slots,
              progress);
        pending.erase(ready);
        if (!pending.empty()) {
            finder.note_staged(reader.index());
        }
    }
}

Imported about_to_import(store::Store& store, const std::vector<store::Addition>& additions) {
    Imported imported;
    for (const auto& addition : additions) {
        const auto& snapshot = imported.snapshots.emplace_back(*addition.snapshot);
        imported.replaced.emplace(snapshot.name, store::find_replaced(store, snapshot.name));
    }
    return imported;
}

} // namespace

Imported import_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress) {
    const auto slots = store.index.slots();
    std::list<Reader> readers;
    std::vector<Reader*> pending;
    std::vector<store::Addition> additions;
    for (const auto& path : distinct_bundles(paths)) {
        pending.push_back(&readers.emplace_back(open_to_import(path, trust, slots)));
        const auto& snapshot = readers.back().index().snapshot;
        additions.push_back({snapshot.name, &snapshot});
    }
    store::Insertion insertion(store);
    insertion.rehearse(additions, policy);
    std::optional<util::FileLock> partial_lock;
    if (std::ranges::any_of(readers, [&](const auto& reader) {
            return !reader.index().base.partial.empty() || is_salvaged(reader, slots);
        })) {
        partial_lock = store::PartialFiles(store).lock();
    }
    for (const auto& reader : readers) {
        progress.expect(1, reader.index().stored_size());
    }
    std::list<Staging> stagings;
    try {
        stage_all(store, insertion, pending, slots, stagings, progress);
    } catch (const util::Error& error) {
        if (error.system_code() == EIO) { // Such as a stick that was pulled out.
            std::ranges::for_each(stagings, &Staging::keep);
        }
        throw;
    }
    auto imported = about_to_import(store, additions);
    imported.clashes = insertion.commit(additions, policy);
    return imported;
}

Imported import_bundles(const bucket::Replica& replica, const util::Strings& paths, const Trust& trust,
                        store::OnPinnedClash policy, util::Progress& progress) {
    auto& store = replica.store();
    replica.sync_snapshots();
    auto bundles = std::make_shared<InPlace>(store, paths, trust, progress);
    bundles->mount();
    std::vector<store::Addition> additions;
    for (const auto& mounted : store.index.mounted(bundles->slots())) {
        additions.push_back({mounted->slot(), &mounted->snapshot()});
    }
    auto imported = about_to_import(store, additions);
    imported.clashes =
        bucket::add_snapshots(replica, store, additions, bucket::AddedBy::bundle_import, policy, progress);
    bundles.reset();
    store::discard_unpacked(store);
    return imported;
}

} // namespace mirror::bundle
