#include "mirror/sync/pack.hpp"

#include "files.hpp"
#include "mirror/git/program.hpp"
#include "packages.hpp"
#include "repositories.hpp"

#include <fmt/core.h>

namespace mirror::sync {
namespace {

void warn_of_clashes(const std::vector<store::Clash>& clashes, util::Progress& progress) {
    for (const auto& clash : clashes) {
        if (clash.pinned) {
            progress.warn(
                fmt::format("{} differs from what the snapshot {} pinned; this store now serves the new one",
                            clash.what, clash.other_snapshot));
        }
    }
}

} // namespace

snapshot::Snapshot pack(store::Store& store, const manifest::Manifest& manifest, const PackOptions& options,
                        util::Progress& progress) {
    const auto selected = manifest::select(manifest, options.selection);
    if (selected.git.empty() && selected.files.empty() && selected.pip.empty()) {
        throw util::Error(fmt::format("{} has nothing to pack", manifest.name),
                          "Add a [[git]], [[file]] or [[pip]] entry, or check --platform and --with.");
    }
    if (!selected.git.empty()) {
        git::program(); // Its absence should show before any download.
    }
    Context context(store, selected, options, progress);

    snapshot::Snapshot snapshot;
    snapshot.name = manifest.name;
    snapshot.description = manifest.description;
    snapshot.notes = manifest.notes;
    snapshot.created = util::timestamp();
    snapshot.platforms = options.selection.platforms;
    snapshot.groups = options.selection.groups;

    std::vector<snapshot::File> packages;
    context.jobs.side_by_side({
        [&] { snapshot.repositories = pack_repositories(context, selected.git); },
        [&] {
            snapshot.files =
                pack_files(context, std::vector<WantedFile>(selected.files.begin(), selected.files.end()));
        },
        [&] { packages = pack_files(context, find_packages(context, selected.pip)); },
    });
    snapshot.files.insert(snapshot.files.end(), packages.begin(), packages.end());
    remove_repeats(snapshot.files);
    snapshot.omissions = context.omissions();

    warn_of_clashes(context.insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace),
                    progress);
    context.downloads.clear();
    return snapshot;
}

} // namespace mirror::sync
