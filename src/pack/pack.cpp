#include "mirror/pack/pack.hpp"

#include "discovery.hpp"
#include "file_getter.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/program.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::pack {
namespace {

void merge_into(WantedFile& first, const WantedFile& second) {
    for (const auto& [algorithm, digest] : second.pins) {
        if (first.pins.emplace(algorithm, digest).first->second != digest) {
            throw util::Error(
                fmt::format("{}: {} has another {} at {}", second.where, address::redacted(first.urls[0]),
                            algorithm, first.where),
                "A URL can answer with only one content; remove one entry, or put them in separate groups.");
        }
    }
    first.urls.insert(first.urls.end(), second.urls.begin() + 1, second.urls.end());
    if (first.package && (!second.package || second.package->source != first.package->source)) {
        first.package->source.clear(); // It belongs to no one index.
    }
    if (first.package && second.package) {
        first.package->attributes.insert(second.package->attributes.begin(),
                                         second.package->attributes.end());
    }
    if (second.check) { // Two lock files may expect different bytes.
        first.check = [earlier = first.check, later = second.check](const util::FileSlice& content) {
            if (earlier) {
                earlier(content);
            }
            later(content);
        };
    }
    first.optional = first.optional && second.optional;
    first.path = first.path.empty() ? second.path : first.path;
}

std::vector<WantedFile> merge_by_url(const std::vector<WantedFile>& wanted) {
    std::vector<WantedFile> merged;
    std::set<std::string> trusted;
    for (const auto& file : wanted) {
        if (!file.anonymous) {
            trusted.insert(address::masked(file.urls.at(0)).str());
        }
    }
    // An anonymous entry is never merged into a trusted one. It is dropped if it adds no URL or pin.
    std::map<std::pair<std::string, bool>, std::size_t> positions;
    for (const auto& file : wanted) {
        const auto url = address::masked(file.urls.at(0)).str();
        if (file.anonymous && file.urls.size() == 1 && file.pins.empty() && trusted.contains(url)) {
            continue;
        }
        const auto position = positions.emplace(std::pair(url, file.anonymous), merged.size());
        if (position.second) {
            merged.push_back(file);
        } else {
            merge_into(merged[position.first->second], file);
        }
    }
    return merged;
}

/// Gets the files in parallel, each URL once. Failures go to `Context::fail`.
std::vector<model::File> pack_files(Context& context, const std::vector<WantedFile>& wanted,
                                    util::Jobs::Weight weight = util::Jobs::Weight::full) {
    const auto merged = merge_by_url(wanted);
    std::vector<model::File> files(merged.size());
    context.jobs.for_each(
        merged.size(),
        [&](std::size_t i) {
            context.attempt(merged[i], merged[i].name(),
                            [&] { files[i] = get_file(context, merged[i]).record; });
        },
        weight);
    std::erase_if(files, [](const auto& file) { return file.urls.empty(); });
    return files;
}

/// Drops the files that add no URL. Throws if one URL would have two contents.
void remove_duplicates(std::vector<model::File>& files) {
    std::map<std::string, std::string> content_by_url;
    std::vector<model::File> kept;
    for (auto& file : files) {
        bool is_new = false;
        for (const auto& url : file.urls) {
            const auto entry = content_by_url.emplace(url, file.sha256);
            is_new |= entry.second;
            if (entry.first->second != file.sha256) {
                throw util::Error(fmt::format("{} stands in two entries whose contents differ", url),
                                  "A URL can answer with only one content; remove it from one of them.");
            }
        }
        if (is_new) {
            kept.push_back(std::move(file));
        }
    }
    files = std::move(kept);
}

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
            packages = pack_files(context, std::vector<WantedFile>(pinned.begin(), pinned.end()),
                                  util::Jobs::Weight::light);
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
        git::program(); // Fail before any download if git is missing.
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
        const auto checkouts = context.repositories.fetch(selected.git);
        lfs_objects = find_lfs_objects(context, checkouts);
        // Pass the whole manifest, so that a scan does not bring back entries that the options left out.
        found = model::select_entries(discover_downloads(context, checkouts, manifest),
                                      {options.selection.platforms, {}});
        context.repositories.fetch(found.git);
    };
    add_files(context, selected, get_repositories, snapshot.files);

    std::vector<model::File> objects;
    add_files(
        context, found, [&] { objects = pack_files(context, lfs_objects); }, snapshot.files);
    snapshot.files.insert(snapshot.files.end(), objects.begin(), objects.end());
    snapshot.repositories = context.repositories.finish();
    remove_duplicates(snapshot.files);
    snapshot.omissions = context.omissions();
    if (snapshot.files.empty() && snapshot.repositories.empty()) {
        // An empty snapshot would replace a good one of the same name.
        if (snapshot.omissions.empty()) {
            throw util::Error(
                fmt::format("{} names nothing to download, so no bundle is written", manifest.name),
                "Check that its files list packages, and for the platform that you pack for.");
        }
        throw util::Error(fmt::format("nothing of {} could be had, so no bundle is written", manifest.name),
                          "See the warnings above, and check your network.");
    }

    store::warn_of_pinned(
        context.insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace), progress);
    // What was left out by accident will be wanted again.
    if (std::ranges::all_of(snapshot.omissions, &model::Omission::optional)) {
        context.downloads.clear();
    }
    return snapshot;
}

} // namespace mirror::pack
