#include "catalog.hpp"
#include "locks.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <set>

// A poetry.lock has the names and hashes of files, but no URLs, so each release is looked up on its index.

namespace mirror::ecosystems::pypi {
namespace {

/// Before version 2.1, a package has no markers of its own. These are the ones on the ways to it, of which
/// any may hold. The project's own dependencies are not in the lock, so a package that it names always
/// counts.
std::map<std::string, util::Strings> markers_by_package(const std::vector<util::TomlTable>& packages,
                                                        const std::string& project_file) {
    std::map<std::string, util::Strings> markers;
    for (const auto& package : packages) {
        const auto dependencies = package.nested({"dependencies"});
        for (const auto& name : dependencies.keys()) {
            const bool is_conditional =
                dependencies.has_table(name) && !util::contains(project_file, normalize_project(name));
            markers[normalize_project(name)].push_back(
                is_conditional ? dependencies.nested({name}).string("markers") : "");
        }
    }
    return markers;
}

std::string any_of_markers(const util::Strings& markers) {
    return markers.empty() || util::has(markers, "") ? ""
                                                     : fmt::format("({})", util::join(markers, ") or ("));
}

/// From version 2.1, a package has one marker, or one for each of its groups.
std::string own_marker(const util::TomlTable& package) {
    if (!package.has_table("markers")) {
        return package.string("markers");
    }
    util::Strings markers;
    for (const auto& group : package.strings("groups")) {
        markers.push_back(package.nested({"markers"}).string(group));
    }
    return any_of_markers(markers);
}

/// Poetry builds with the project's sources. One that is primary replaces the default index.
Places poetry_places(const util::TomlTable& project) {
    Places places;
    bool names_default = false;
    for (const auto& source : project.nested({"tool", "poetry"}).tables("source")) {
        const auto url = util::Url::parse_http(source.string("url"));
        const auto priority = source.string("priority");
        names_default |= !url;
        if (url && !places.index && util::has({"", "primary", "default"}, priority)) {
            places.index = url;
        } else if (url && priority != "explicit") {
            places.extra_indexes.push_back(*url);
        }
    }
    if (names_default && places.index) {
        places.extra_indexes.push_back(*std::exchange(places.index, {}));
    }
    return places;
}

class PoetryLock {
public:
    PoetryLock(const LockFile& lock, const util::TomlTable& top, PackContext& context)
        : m_lock(lock), m_top(top), m_context(context), m_resolver(context, lock.copy) {}

    std::vector<PinnedFile> resolve(const std::string& version) {
        const auto file = m_lock.folder() / "pyproject.toml";
        const auto text = fs::is_regular_file(file) ? read_project_file(file) : "";
        const auto label = m_lock.copy.shown(file);
        const auto project = util::parse_toml(text, label);
        const auto places = poetry_places({project, label});
        const auto packages = m_top.tables("package");
        auto markers = markers_by_package(packages, normalize_project(text));
        for (const auto& targets :
             targets_of(m_lock, pythons_of(m_lock, m_context), Unnamed::each_allowed, m_context,
                        poetry_specifiers(m_top.nested({"metadata"}).string("python-versions")))) {
            for (const auto& package : packages) {
                const auto name = normalize_project(package.string("name"));
                const auto marker = version == "2.1" ? own_marker(package) : any_of_markers(markers[name]);
                Scope scope = {m_lock.entry_at(package.where()), places,
                               targets_with(targets, marker, package.where())};
                const auto allowed = poetry_specifiers(package.string("python-versions"));
                std::erase_if(scope.targets,
                              [&](const Target& target) { return !allows_python(allowed, target.python); });
                if (!scope.targets.empty()) {
                    add(scope, package, version == "2.1" && !package.flag("optional", false));
                }
            }
        }
        return m_resolver.finish();
    }

private:
    void add(const Scope& scope, const util::TomlTable& package, bool is_surely_needed) {
        const auto name = package.string("name");
        const auto source = package.nested({"source"});
        const auto type = source.string("type");
        const auto files =
            package.has("files") ? package.tables("files") : m_top.nested({"metadata", "files"}).tables(name);
        if (type == "git") {
            m_resolver.add_location(scope,
                                    git_location(source.string("url"), source.string("resolved_reference"),
                                                 source.string("subdirectory")),
                                    {});
            return;
        }
        if (type == "url" || type == "file" || type == "directory") {
            const auto pins =
                files.empty() ? util::Digests() : parse_pin(files[0].string("hash"), files[0].where());
            m_resolver.add_location(
                scope, archive_location(source.string("url"), pins, source.string("subdirectory")),
                m_lock.folder());
            return;
        }
        Release release = {
            {scope.entry, {}, scope.targets}, normalize_project(name), package.string("version")};
        release.build_places = scope.places;
        if (source.has("url")) {
            release.places.index = parse_download_url(source.string("url"), source.where("url"));
        }
        util::Strings filenames;
        for (const auto& file : files) {
            filenames.push_back(file.string("file"));
            release.hashes.push_back(file.string("hash"));
        }
        std::erase(release.hashes, "");
        if (files.empty() ||
            !choose_for_each([&](const Target&) { return filenames; }, scope.targets, Picker::index)
                 .empty()) {
            m_resolver.add(std::move(release));
        } else {
            release.entry.optional |= !is_surely_needed;
            m_context.fail(release.entry, name, no_fitting_file(scope.targets.front()));
        }
    }

    const LockFile& m_lock;
    const util::TomlTable& m_top;
    PackContext& m_context;
    Resolver m_resolver;
};

} // namespace

std::vector<PinnedFile> resolve_poetry_lock(const LockFile& lock, PackContext& context) {
    const auto whole = util::parse_toml(lock.text, lock.name());
    const util::TomlTable top(whole, lock.name());
    const auto metadata = top.nested({"metadata"});
    const auto version = metadata.scalar("lock-version");
    if (!util::has({"1.0", "1.1", "2.0", "2.1"}, version)) {
        throw LockFile::unknown_version(metadata.where("lock-version"), version, "versions 1.0 to 2.1",
                                        "Poetry");
    }
    return PoetryLock(lock, top, context).resolve(version);
}

} // namespace mirror::ecosystems::pypi
