#include "mirror/pack/pack.hpp"

#include "discovery.hpp"
#include "files.hpp"
#include "lfs.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/program.hpp"
#include "repositories.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// Gets a manifest's files and packages, while `also` runs beside them.
void add_files(Context& context, const model::Manifest& manifest, const std::function<void()>& also,
               std::vector<model::File>& all) {
    std::vector<model::File> files;
    std::vector<model::File> packages;
    context.jobs.side_by_side({
        also,
        [&] {
            files =
                pack_files(context, std::vector<WantedFile>(manifest.files.begin(), manifest.files.end()));
        },
        [&] {
            const auto pinned = ecosystems::resolve(manifest.packages, context);
            packages = pack_files(context, std::vector<WantedFile>(pinned.begin(), pinned.end()));
        },
    });
    all.insert(all.end(), files.begin(), files.end());
    all.insert(all.end(), packages.begin(), packages.end());
}

} // namespace

model::Snapshot make_snapshot(store::Store& store, const model::Manifest& manifest,
                              const PackOptions& options, util::Progress& progress) {
    const auto selected = model::select_entries(manifest, options.selection);
    if (selected.git.empty() && selected.files.empty() && selected.packages.empty()) {
        throw util::Error(fmt::format("{} has nothing to pack", manifest.name),
                          "Add an entry such as [[git]] or [[file]], or check --platform and --with.");
    }
    if (!selected.git.empty()) {
        git::program(); // Its absence should show before any download.
    }
    Context context(store, selected, options, progress);

    model::Snapshot snapshot;
    snapshot.name = manifest.name;
    snapshot.description = manifest.description;
    snapshot.notes = manifest.notes;
    snapshot.created = util::timestamp();
    snapshot.platforms = options.selection.platforms;
    snapshot.groups = options.selection.groups;

    model::Manifest found;
    std::vector<WantedFile> lfs_objects;
    const auto get_repositories = [&] {
        RepositoryPacker packer(context);
        const auto checkouts = packer.fetch(selected.git);
        lfs_objects = find_lfs_objects(context, checkouts);
        // What the manifest names but the options leave out must not come back this way.
        found = model::select_entries(discover_downloads(context, checkouts, manifest),
                                      {options.selection.platforms, {}});
        packer.fetch(found.git);
        snapshot.repositories = packer.finish();
    };
    add_files(context, selected, get_repositories, snapshot.files);

    std::vector<model::File> objects;
    add_files(
        context, found, [&] { objects = pack_files(context, lfs_objects); }, snapshot.files);
    snapshot.files.insert(snapshot.files.end(), objects.begin(), objects.end());
    remove_repeats(snapshot.files);
    snapshot.omissions = context.omissions();
    if (snapshot.files.empty() && snapshot.repositories.empty() && options.keep_going) {
        // An empty snapshot would replace a good one of the same name.
        throw util::Error(fmt::format("nothing of {} could be had", manifest.name),
                          "See the warnings above, and check your network.");
    }

    store::warn_of_pinned(
        context.insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace), progress);
    context.downloads.clear();
    return snapshot;
}

} // namespace mirror::pack
