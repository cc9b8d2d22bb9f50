#include "locks.hpp"

#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/yaml.hpp"
#include "package.hpp"
#include "solver.hpp"

#include <fmt/core.h>

#include <set>

// The lock files of pixi and conda-lock, which have both conda's packages and Python's.

namespace mirror::ecosystems::conda {
namespace {

using util::YamlNode;

/// Gathers a lock's environments.
class LockedEnvironments {
public:
    LockedEnvironments(const LockFile& lock, PackContext& context)
        : m_lock(lock), m_context(context), m_resolver(context, lock.copy) {}

    struct PythonPackage {
        std::string location;
        std::string sha256;
        std::string where;
    };

    /// `indexes` are the environment's Python indexes, for what building a source distribution takes.
    void add(const std::string& platform, std::vector<PinnedFile> packages,
             const std::vector<PythonPackage>& python_packages, const util::Strings& indexes) {
        const auto python = note_python(packages, platform, m_context);
        std::ranges::move(packages, std::back_inserter(m_files));
        pypi::Scope scope = {m_lock};
        scope.entry.platforms = {platform};
        for (const auto& text : indexes) {
            const auto index = parse_download_url(text, m_lock.name());
            scope.places.index ? scope.places.extra_indexes.push_back(index)
                               : void(scope.places.index = index);
        }
        for (const auto& package : python_packages) {
            scope.entry.where = package.where;
            scope.targets =
                pypi::targets_of(scope.entry, util::words(python), pypi::Unnamed::packers, m_context).at(0);
            std::string_view location = package.location;
            util::consume_prefix(location, "direct+");
            m_resolver.add_locked(
                scope, location,
                parse_pin(package.sha256.empty() ? "" : "sha256:" + package.sha256, package.where),
                m_lock.folder());
        }
    }

    std::vector<PinnedFile> finish() {
        std::ranges::move(m_resolver.finish(), std::back_inserter(m_files));
        return std::move(m_files);
    }

private:
    const LockFile& m_lock;
    PackContext& m_context;
    pypi::Resolver m_resolver;
    std::vector<PinnedFile> m_files;
};

std::string location_of(const YamlNode& package) {
    for (const auto* key : {"conda", "pypi", "url", "path"}) {
        if (package.has(key)) {
            return package[key].string();
        }
    }
    return {};
}

PinnedFile read_pixi_package(const YamlNode& package, const LockFile& lock) {
    auto file = pin_package(lock.entry_at(package.where()), location_of(package), package["sha256"].string(),
                            package["md5"].string());
    if (file.package) {
        apply_patches(*file.package,
                      {{"depends", util::to_json(package["depends"].strings())},
                       {"constrains", util::to_json(package["constrains"].strings())},
                       {"track_features", util::join(package["track_features"].strings(), ",")}});
    }
    return file;
}

void add_pixi_environment(LockedEnvironments& environments, const YamlNode& listed,
                          const std::string& platform, const std::map<std::string, YamlNode>& packages,
                          const util::Strings& indexes, const LockFile& lock, PackContext& context) {
    std::vector<PinnedFile> files;
    std::vector<LockedEnvironments::PythonPackage> python_packages;
    for (const auto& item : listed.items()) {
        const auto location = location_of(item);
        const auto found = packages.find(location);
        if (!item.has("pypi") && !location.ends_with(".conda") && !location.ends_with(".tar.bz2")) {
            context.progress.warn(
                fmt::format("{}: pixi builds this package from source, and what that takes is not "
                            "packed; use `mirror record` for it",
                            item.where()));
        } else if (found == packages.end()) {
            throw item.error("the lock does not describe this package", "Write it again with `pixi lock`.");
        } else if (item.has("pypi")) {
            python_packages.push_back({location, found->second["sha256"].string(), found->second.where()});
        } else {
            files.push_back(read_pixi_package(found->second, lock));
        }
    }
    environments.add(platform, std::move(files), python_packages, indexes);
}

PinnedFile read_locked_package(const YamlNode& package, const LockFile& lock) {
    auto file = pin_package(lock.entry_at(package.where()),
                            with_variables(package["url"].string(), package.where(), lock.access),
                            package["hash"]["sha256"].string(), package["hash"]["md5"].string());
    if (file.package && package.has("dependencies")) {
        util::Strings depends;
        for (const auto& name : package["dependencies"].keys()) {
            depends.emplace_back(util::trim(name + ' ' + package["dependencies"][name].string()));
        }
        file.package->attributes["depends"] = util::compact_json(util::to_json(depends));
    }
    return file;
}

/// The entry's platforms among the `subdirs` that a lock has. If the entry names none, that is this
/// machine's, or the lock's only one. Throws if there is none.
util::Strings locked_platforms(const LockFile& lock, const util::Strings& subdirs, PackContext& context) {
    const auto among = [&](util::Strings platforms) {
        std::erase_if(platforms,
                      [&](const std::string& platform) { return !util::has(subdirs, subdir_of(platform)); });
        return platforms;
    };
    if (auto locked = among(model::known_platforms()); lock.platforms.empty() && locked.size() == 1) {
        return locked;
    }
    for (const auto& platform : platforms_of(lock)) {
        if (!util::has(subdirs, subdir_of(platform))) {
            context.fail(
                lock, lock.name(),
                util::Error(
                    fmt::format("it locks nothing for {}, only for {}", subdir_of(platform),
                                util::join(subdirs, ", ")),
                    "Add that platform to the project and lock again, or choose another with --platform."));
        }
    }
    return among(platforms_of(lock));
}

} // namespace

std::vector<PinnedFile> resolve_pixi_lock(const LockFile& lock, PackContext& context) {
    const auto top = YamlNode::parse(lock.text, lock.name());
    if (const auto version = top["version"].string(); !util::has({"4", "5", "6", "7"}, version)) {
        throw LockFile::unknown_version(top["version"].where(), version, "versions 4 to 7", "pixi");
    }
    std::map<std::string, YamlNode> packages;
    for (const auto& package : top["packages"].items()) {
        packages.emplace(location_of(package), package);
    }
    // From version 7, a platform may have a name of the project's choosing.
    std::map<std::string, std::string> subdirs_by_name;
    for (const auto& platform : top["platforms"].items()) {
        subdirs_by_name[platform["name"].string()] =
            platform[platform.has("subdir") ? "subdir" : "name"].string();
    }
    util::Strings subdirs;
    for (const auto& environment : top["environments"].keys()) {
        for (const auto& name : top["environments"][environment]["packages"].keys()) {
            util::add_once(subdirs, subdirs_by_name.emplace(name, name).first->second);
        }
    }
    LockedEnvironments environments(lock, context);
    for (const auto& platform : locked_platforms(lock, subdirs, context)) {
        for (const auto& key : top["environments"].keys()) {
            const auto environment = top["environments"][key];
            for (const auto& name : environment["packages"].keys()) {
                if (subdirs_by_name.at(name) == subdir_of(platform)) {
                    add_pixi_environment(environments, environment["packages"][name], platform, packages,
                                         environment["indexes"].strings(), lock, context);
                }
            }
        }
    }
    return environments.finish();
}

std::vector<PinnedFile> resolve_conda_lock(const LockFile& lock, PackContext& context) {
    const auto top = YamlNode::parse(lock.text, lock.name());
    if (const auto version = top["version"].string(); version != "1") {
        throw LockFile::unknown_version(top["version"].where(), version, "version 1", "conda-lock");
    }
    util::Strings subdirs;
    for (const auto& package : top["package"].items()) {
        util::add_once(subdirs, package["platform"].string());
    }
    LockedEnvironments environments(lock, context);
    for (const auto& platform : locked_platforms(lock, subdirs, context)) {
        std::vector<PinnedFile> files;
        std::vector<LockedEnvironments::PythonPackage> python_packages;
        for (const auto& package : top["package"].items()) {
            if (package["platform"].string() != subdir_of(platform)) {
                continue;
            }
            if (package["manager"].string() != "pip") {
                files.push_back(read_locked_package(package, lock));
                continue;
            }
            // For a repository, the hash is its commit, which the URL has too.
            const auto url = with_variables(package["url"].string(), package.where(), lock.access);
            python_packages.push_back(
                {url, url.starts_with("git+") ? "" : package["hash"]["sha256"].string(), package.where()});
        }
        environments.add(platform, std::move(files), python_packages, {});
    }
    return environments.finish();
}

} // namespace mirror::ecosystems::conda
