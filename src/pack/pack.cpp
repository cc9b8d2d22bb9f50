#include "mirror/pack/pack.hpp"

#include "discovery.hpp"
#include "file_getter.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/program.hpp"
#include "mirror/pack/warm.hpp"
#include "mirror/util/memory.hpp"
#include "warmer.hpp"

#include <fmt/core.h>

#include <unordered_map>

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

/// Each is freed once it has been got, which matters with a hundred thousand of them.
using WantedFiles = std::vector<std::unique_ptr<WantedFile>>;

template <typename Entry>
WantedFiles as_wanted(std::vector<Entry> entries) {
    WantedFiles wanted;
    for (auto& entry : entries) {
        wanted.push_back(std::make_unique<WantedFile>(std::move(entry)));
    }
    return wanted;
}

void merge_by_url(WantedFiles& wanted) {
    const auto url_of = [](const WantedFile& file) { return address::masked(file.urls.at(0)).str(); };
    using model::Access;
    std::map<Access, std::map<std::string, WantedFile*>> earlier;
    // An entry is never merged into a more trusted one. It is dropped if it adds no URL or pin to the user's.
    for (const auto access : {Access::user, Access::scanned, Access::anonymous}) {
        for (auto& file : wanted) {
            if (!file || file->access != access) {
                continue;
            }
            if (access != Access::user && file->urls.size() == 1 && file->pins.empty() &&
                earlier[Access::user].contains(url_of(*file))) {
                file.reset();
            } else if (const auto first = earlier[access].emplace(url_of(*file), file.get()); !first.second) {
                merge_into(*first.first->second, *file);
                file.reset();
            }
        }
    }
    std::erase(wanted, nullptr);
}

/// Returns the size that each will add to the store, as far as is known. Throws unless there is room.
std::vector<std::uint64_t> plan_downloads(Context& context, const WantedFiles& wanted) {
    constexpr std::uint64_t k_largest = 1ULL << 46U; // So that no claim can make the sums overflow.
    std::vector<std::uint64_t> sizes;
    std::uint64_t total = 0;
    std::uint64_t needed = 0;
    for (const auto& file : wanted) {
        const auto size = sizes.emplace_back(std::min(known_size_to_get(context, *file), k_largest));
        total += size;
        if (size > 0 && !file->optional) {
            needed += size - std::min(size, space_already_taken(context, *file));
        }
    }
    context.options.require_space(needed, total);
    context.progress.expect(wanted.size(), total);
    return sizes;
}

/// Gets the files in parallel, each URL once. Failures go to `Context::fail`.
std::vector<model::File> pack_files(Context& context, WantedFiles wanted,
                                    util::Jobs::Weight weight = util::Jobs::Weight::full) {
    merge_by_url(wanted);
    const auto sizes = plan_downloads(context, wanted);
    util::release_free_memory();
    // The records take up memory only as the entries give it back.
    std::vector<model::File> files;
    files.reserve(wanted.size());
    std::mutex mutex;
    context.jobs.for_each(
        wanted.size(),
        [&](std::size_t i) {
            if (i % 4096 == 4095) { // `files` is too large to be put in what the entries free.
                util::release_free_memory();
            }
            const auto file = std::move(wanted[i]);
            context.attempt(*file, file->name(), [&] {
                const auto record = context.warmer != nullptr
                                        ? context.warmer->fetch_file(context, *file, sizes[i])
                                        : get_file(context, *file, sizes[i]).record;
                const std::scoped_lock lock(mutex);
                files.resize(std::max(files.size(), i + 1));
                files[i] = record; // Copied, since a move would keep its strings' spare capacity.
            });
        },
        weight);
    std::erase_if(files, [](const auto& file) { return file.urls.empty(); });
    return files;
}

/// Drops the files that add no URL. Throws if one URL would have two contents.
void remove_duplicates(std::vector<model::File>& files) {
    std::unordered_map<std::string_view, std::string_view> content_by_url;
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
        if (!is_new) {
            file.urls.clear();
        }
    }
    std::erase_if(files, [](const auto& file) { return file.urls.empty(); });
}

/// Gets a manifest's files and packages, while `also` runs beside them. It takes the file entries.
void add_files(Context& context, model::Manifest& manifest, const std::function<void()>& also,
               std::vector<model::File>& all) {
    std::vector<model::File> files;
    std::vector<model::File> packages;
    context.jobs.side_by_side({
        also,
        [&] {
            auto wanted = as_wanted(std::exchange(manifest.files, {}));
            files = pack_files(context, std::move(wanted));
        },
        [&] {
            auto wanted = as_wanted(ecosystems::resolve(manifest.packages, context));
            packages = pack_files(context, std::move(wanted), util::Jobs::Weight::light);
        },
    });
    util::append(all, std::move(files));
    util::append(all, std::move(packages));
}

/// An empty snapshot would replace a good one of the same name.
void require_content(const model::Snapshot& snapshot, std::string_view consequence) {
    if (!snapshot.files.empty() || !snapshot.repositories.empty()) {
        return;
    }
    if (snapshot.omissions.empty()) {
        throw util::Error(fmt::format("{} names nothing to download{}", snapshot.name, consequence),
                          "Check that its files list packages, and for the platform that you pack for.");
    }
    throw util::Error(fmt::format("nothing of {} could be had{}", snapshot.name, consequence),
                      "See the warnings above, and check your network.");
}

/// With a `warmer`, it commits nothing.
model::Snapshot fetch_all(store::Store& store, model::Manifest whole, const PackOptions& options,
                          util::Progress& progress, Warmer* warmer) {
    // A scan needs the whole manifest, so that it does not bring back entries that the options left out.
    const bool scans_build =
        options.scan_build || std::ranges::any_of(whole.git, &model::GitEntry::scans_build);
    const bool may_scan = scans_build || std::ranges::any_of(whole.git, [&](const auto& entry) {
                              return options.scan || entry.scan;
                          });
    const auto named = may_scan ? whole : model::Manifest();
    auto selection = options.selection;
    if (const auto groups = whole.groups(); scans_build) { // The others may be options of a build.
        std::erase_if(selection.groups, [&](const auto& name) { return !util::has(groups, name); });
    }
    auto selected = model::select_entries(std::move(whole), selection);
    if (selected.git.empty() && selected.files.empty() && selected.packages.empty() &&
        options.folders.empty()) {
        throw util::Error(fmt::format("{} has nothing to pack", selected.name),
                          "Add an entry such as [[git]] or [[file]], or check --platform and --with.");
    }
    if (!selected.git.empty()) {
        git::program(); // Fail before any download if git is missing.
    }
    Context context(store, selected, options, progress, warmer);

    model::Snapshot snapshot;
    snapshot.name = selected.name;
    snapshot.description = selected.description;
    snapshot.notes = selected.notes;
    snapshot.created = util::timestamp();
    snapshot.platforms = options.selection.platforms;
    snapshot.groups = options.selection.groups;

    model::Manifest found;
    std::vector<WantedFile> lfs_objects;
    const auto get_repositories = [&] {
        const auto checkouts = context.repositories.fetch(selected.git);
        lfs_objects = find_lfs_objects(context, checkouts);
        if (may_scan) {
            found = discover_downloads(context, checkouts, named, scans_build ? selected : model::Manifest());
        }
        context.repositories.fetch(found.git);
    };
    if (scans_build) { // It may open the manifest's own files, so they must not be under way.
        get_repositories();
    }
    add_files(context, selected, scans_build ? std::function<void()>([] {}) : get_repositories,
              snapshot.files);

    std::vector<model::File> objects;
    add_files(
        context, found, [&] { objects = pack_files(context, as_wanted(std::move(lfs_objects))); },
        snapshot.files);
    util::append(snapshot.files, std::move(objects));
    util::release_free_memory();
    snapshot.repositories = context.repositories.finish();
    remove_duplicates(snapshot.files);
    snapshot.omissions = context.omissions();
    require_content(snapshot, warmer != nullptr ? "" : ", so no bundle is written");
    if (warmer != nullptr) {
        return snapshot;
    }

    store::warn_of_pinned(
        context.insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace), progress);
    // What was left out by accident will be wanted again.
    if (std::ranges::all_of(snapshot.omissions, &model::Omission::optional)) {
        context.downloads.clear();
    }
    return snapshot;
}

} // namespace

model::Snapshot make_snapshot(store::Store& store, model::Manifest whole, const PackOptions& options,
                              util::Progress& progress) {
    return fetch_all(store, std::move(whole), options, progress, nullptr);
}

Warmed warm_cache(store::Store& scratch, model::Manifest whole, PackOptions options,
                  util::Progress& progress) {
    if (!whole.rewrites.targets().empty() || !whole.anonymous_rewrites.targets().empty()) {
        progress.warn(
            "the manifest's rewrites are not used, since clients ask for the original URLs; if those "
            "fail, give the rewrites to the daemon");
    }
    whole.rewrites = whole.anonymous_rewrites = {};
    options.shallow = true; // Only the daemon needs the history.
    Warmer warmer;
    auto snapshot = fetch_all(scratch, std::move(whole), options, progress, &warmer);
    return {std::move(snapshot), warmer.take_not_kept()};
}

} // namespace mirror::pack
