#include "mirror/bundle/import.hpp"

#include "extract.hpp"
#include "mirror/util/folder.hpp"
#include "stage.hpp"

namespace mirror::bundle {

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
    const util::TempFolder folder;
    extract(reader, folder.path(), {}, progress);
}

} // namespace mirror::bundle
