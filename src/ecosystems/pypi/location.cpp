#include "location.hpp"

#include "catalog.hpp"
#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::ecosystems::pypi {
namespace {

std::optional<LocatedProject> read_repository(const model::Entry& entry, const Location& location,
                                              PackContext& context) {
    const auto folder = (util::Path(location.subdirectory) / "").lexically_normal().string();
    util::Strings paths;
    for (const auto& name : Project::file_names()) {
        paths.push_back(folder + name);
    }
    const auto found =
        context.add_repository(locked_repository(entry, location.url, {}, location.ref), paths);
    if (!found) {
        return std::nullopt;
    }
    Project::Files files;
    for (const auto& [path, text] : *found) {
        files[path.substr(folder.size())] = text;
    }
    return LocatedProject{Project::read(files, folder)};
}

LocatedProject read_local(const model::Entry& entry, const Need& need, const Location& location,
                          const TreeCopy& copy) {
    if (!need.folder) {
        throw util::Error("it may name a file on this machine, which is not allowed here",
                          "Give a package's name. A path may stand in a requirements file or a lock.");
    }
    std::string_view text = location.url;
    const bool is_url = util::consume_prefix(text, "file://") || util::consume_prefix(text, "file:");
    const auto admitted = [&](const util::Path& path) {
        if (entry.access == model::Access::user) {
            return path;
        }
        auto normal = path.lexically_normal();
        if (!copy.contains(normal)) {
            throw util::Error("it lies outside the scanned tree",
                              "If you trust the lock, name it in a manifest of your own.");
        }
        return normal;
    };
    const auto path =
        admitted(*need.folder / (is_url ? util::percent_decode(text) : util::replace_all(text, "\\", "/")));
    auto project = fs::is_regular_file(path)
                       ? Project::of_archive(path.filename(), util::FileSlice::open(path))
                       : Project::of_folder(admitted(path / location.subdirectory));
    std::ranges::move(project.editable_requirements, std::back_inserter(project.build_requirements));
    return {std::move(project)};
}

/// A marker that holds on just those of the targets on which `marker` does with these extras; empty if none.
std::string settled_marker(std::string_view marker, const Targets& targets, const util::Strings& extras) {
    util::Strings pythons;
    for (const auto& target : targets) {
        if (may_apply(marker, target, extras)) {
            pythons.push_back(target.python.empty() ? "os_name != ''"
                                                    : fmt::format("python_version == '{}'", target.python));
        }
    }
    return util::join(pythons, " or ");
}

bool declares_extra(const Project& project, const std::string& extra) {
    return std::ranges::any_of(project.requirements, [&](const std::string& text) {
        return util::contains(normalize_project(util::cut(text, ";").after), extra);
    });
}

} // namespace

std::optional<LocatedProject> read_location(const model::Entry& entry, const Need& need, const TreeCopy& copy,
                                            PackContext& context) {
    const auto location = Location::parse(need.location);
    if (location.is_git) {
        return read_repository(entry, location, context);
    }
    if (!util::contains(location.url, "://") || location.url.starts_with("file:")) {
        try {
            return read_local(entry, need, location, copy);
        } catch (const util::Error& error) {
            throw copy.shown(error);
        }
    }
    // Its content decides whether it is a package, since a repository's archive may have such a name.
    PinnedFile file = {{entry, {parse_download_url(location.url, need.where)}, location.pins, {}}};
    require_any_hash(file, need.hashes);
    return LocatedProject{
        Project::of_archive(file.urls[0].filename(), context.fetch(file), location.subdirectory), file};
}

std::vector<Need> needs_of(const Project& project, const Need& wanted, const Targets& targets,
                           util::Progress& progress) {
    const auto is_declared = [&](const std::string& extra) { return declares_extra(project, extra); };
    if (project.has_dynamic_requirements || !std::ranges::all_of(wanted.extras, is_declared)) {
        progress.warn(
            only_its_code_knows(wanted.where, address::redact_text(wanted.location), "all its requirements"));
    }
    // The paths of a local project start at that project.
    const bool is_local = wanted.folder && !util::contains(wanted.location, "://");
    const auto folder = is_local ? std::optional(*wanted.folder / wanted.location) : std::nullopt;
    std::vector<Need> needs;
    auto extras = wanted.extras;
    // One extra may name others.
    for (std::size_t seen = SIZE_MAX; std::exchange(seen, extras.size()) != extras.size();) {
        needs.clear();
        for (const auto& text : project.requirements) {
            auto need = Need::parse(text, wanted.where, folder);
            need.marker = settled_marker(need.marker, targets, extras);
            if (!need.marker.empty() && need.project == project.name) {
                std::ranges::for_each(need.extras, [&](const auto& extra) { util::add_once(extras, extra); });
            } else if (!need.marker.empty()) {
                needs.push_back(std::move(need));
            }
        }
    }
    return needs;
}

} // namespace mirror::ecosystems::pypi
