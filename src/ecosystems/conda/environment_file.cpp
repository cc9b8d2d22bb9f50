#include "locks.hpp"
#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/yaml.hpp"
#include "package.hpp"
#include "site_packages.hpp"
#include "solver.hpp"

#include <fmt/core.h>

// The files that list an environment's packages by hand, or as `conda list` does.

namespace mirror::ecosystems::conda {
namespace {

constexpr std::string_view k_explicit = "@EXPLICIT";

/// Micromamba's "sel(linux): SPEC".
bool is_selected(std::string_view selector, const std::string& platform) {
    const bool is_windows = platform.starts_with("windows");
    return selector == (is_windows ? "sel(win)" : "sel(linux)") || (!is_windows && selector == "sel(unix)");
}

/// An environment.yml, for one platform.
struct Environment {
    CondaSpec spec;
    std::vector<pypi::RequirementsLine> pip;

    void add(const util::YamlNode& item, const std::string& platform) {
        if (!item.is_map()) {
            spec.specs.push_back(item.string());
            return;
        }
        for (const auto& key : item.keys()) {
            if (key == "pip") {
                add_pip_lines(item[key]);
            } else if (!key.starts_with("sel(")) {
                throw item.error(fmt::format("\"{}:\" is not a package", key),
                                 "Remove the colon, or write \"pip:\".");
            } else if (is_selected(key, platform) && !item[key].is_map()) {
                spec.specs.push_back(item[key].string());
            }
        }
    }

    void add_pip_lines(const util::YamlNode& list) {
        for (const auto& item : list.items()) {
            for (auto line : pypi::parse_requirements_file(item.string())) {
                line.number = static_cast<int>(item.line());
                pip.push_back(std::move(line));
            }
        }
    }
};

Environment read_environment(const util::YamlNode& top, const std::string& platform) {
    Environment environment;
    auto& spec = environment.spec;
    spec.channels = top["channels"].strings();
    spec.has_default_channels = std::erase(spec.channels, "nodefaults") == 0;
    for (const auto& item : top["dependencies"].items()) {
        environment.add(item, platform);
    }
    std::erase(spec.specs, "");
    if (!environment.pip.empty()) { // As the clients do.
        util::add_once(spec.specs, "pip");
    }
    if (spec.specs.empty()) {
        throw top["dependencies"].error("the file lists no \"dependencies\"",
                                        "Give an environment file of conda's.");
    }
    return environment;
}

/// What follows a URL is #MD5, #SHA256 or #sha256:HEX.
PinnedFile read_explicit_line(std::string_view line, const model::Entry& entry) {
    auto [url, hash, has_hash] = util::cut(line, "#");
    const bool is_sha256 =
        util::consume_prefix(hash, "sha256:") || hash.size() == util::digest_length("sha256");
    return pin_package(entry, with_variables(url, entry.where, entry.access),
                       std::string(is_sha256 ? hash : ""), std::string(is_sha256 ? "" : hash));
}

std::vector<PinnedFile> read_explicit_list(const LockFile& lock, PackContext& context) {
    std::vector<PinnedFile> files;
    util::Strings subdirs;
    for (const auto& line : pypi::parse_requirements_file(lock.text)) {
        if (line.option.empty() && line.value != k_explicit) {
            const auto& file = files.emplace_back(read_explicit_line(
                line.value, lock.entry_at(fmt::format("{}:{}", lock.name(), line.number))));
            if (const auto package = PackageUrl::parse(file.urls[0]);
                package && package->subdir != "noarch") {
                util::add_once(subdirs, package->subdir);
            }
        }
    }
    // A project may keep a list for each platform.
    const auto is_locked = [&](const std::string& platform) {
        return util::has(subdirs, subdir_of(platform));
    };
    if (!subdirs.empty() && !lock.platforms.empty() && std::ranges::none_of(lock.platforms, is_locked)) {
        context.progress.warn(
            fmt::format("{} is left out, since it is for {}", lock.name(), util::join(subdirs, ", ")));
        return {};
    }
    for (const auto& platform : model::known_platforms()) {
        if (is_locked(platform)) {
            note_python(files, platform, context);
        }
    }
    return files;
}

} // namespace

bool is_package_list(std::string_view text) {
    return std::ranges::any_of(util::split(text, '\n'), [](std::string_view line) {
        return util::trim(line) == k_explicit || line.starts_with("# $ conda create --name <env> --file");
    });
}

std::vector<PinnedFile> resolve_package_list(const LockFile& lock, PackContext& context) {
    auto spec = std::make_shared<CondaSpec>();
    for (const auto& line : pypi::parse_requirements_file(lock.text)) {
        spec->specs.push_back(line.value);
    }
    return util::has(spec->specs, k_explicit)
               ? read_explicit_list(lock, context)
               : resolve({{lock.entry_at(lock.name()), std::move(spec)}}, context);
}

std::vector<PinnedFile> resolve_environment_file(const LockFile& lock, PackContext& context) {
    const auto top = util::YamlNode::parse(lock.text, lock.name());
    if (top.has("package") && top.has("metadata")) {
        return resolve_conda_lock(lock, context);
    }
    std::vector<PinnedFile> files;
    pypi::Resolver resolver(context);
    for (const auto& platform : platforms_of(lock)) {
        const auto environment = read_environment(top, platform);
        pypi::Install install = {{lock.entry_at(lock.name())}};
        install.entry.platforms = {platform};
        pypi::read_requirements(environment.pip, lock.path, install);
        auto packages = solve(environment.spec, install.entry, platform, context);
        const auto python = note_python(packages, platform, context);
        if (!install.needs.empty()) {
            install.installed = read_site_packages(packages, context);
            install.targets =
                pypi::targets_of(install.entry, util::words(python), pypi::Unnamed::packers, context).at(0);
            resolver.add(std::move(install));
        }
        std::ranges::move(packages, std::back_inserter(files));
    }
    std::ranges::move(resolver.finish(), std::back_inserter(files));
    return files;
}

} // namespace mirror::ecosystems::conda
