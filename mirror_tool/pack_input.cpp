#include "pack_input.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_loader.hpp"
#include "options.hpp"
#include "target_advice.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

void set_target(const std::string& file, pack::PackOptions& options) {
    options.target = ecosystems::Profile::read(file);
    auto& platforms = options.selection.platforms;
    if (!platforms.empty() && platforms != util::Strings{options.target.platform}) {
        throw usage_error(
            fmt::format("{} is for {}, and --platform names another", file, options.target.platform),
            "Leave out --platform.");
    }
    platforms = {options.target.platform};
}

bool is_unknown_target(const std::string& target) {
    return !fs::exists(target) && !fs::exists(target + ".toml") &&
           !model::builtin_manifests().contains(target);
}

} // namespace

void PackInput::declare_targets(Syntax& syntax) {
    syntax.add("TARGET", "", m_targets,
               "A project's folder, a lock file, a manifest, a built-in name, a URL, or docker://IMAGE",
               Syntax::Presence::required);
    syntax.complete_with(Argument::Completion::files);
    syntax.complete_with(builtin_names());
}

void PackInput::declare_machine(Syntax& syntax) {
    syntax.add("--platform", "P", options.selection.platforms,
               fmt::format("Pack only for this platform: {}", util::join(model::known_platforms(), ", ")));
    syntax.complete_with(model::known_platforms());
    syntax.add("--target", "FILE", m_profile, "Pack for the machine that `mirror profile` described");
}

void PackInput::declare_selection(Syntax& syntax) {
    declare_machine(syntax);
    syntax.add("--with", "GROUP", options.selection.groups,
               "Also pack this group, or what this option of a build adds");
    syntax.add_flag("--shallow", options.shallow, "Leave out the history of repositories");
    syntax.add_flag("--scan=build", options.scan_build,
                    "Also pack what a build downloads, down through its dependencies");
    syntax.add_flag("--scan", options.scan, "Also pack what any file of the repositories downloads");
    syntax.add_flag("--keep-going", options.keep_going,
                    "Pack what can be had, and exit 3 if anything could not");
    syntax.add_count("-j,--jobs", options.jobs, "How many downloads to run at once [8, or 64 of packages]");
}

void PackInput::apply_flags() {
    if (options.scan && options.scan_build) {
        throw usage_error("--scan and --scan=build cannot go together", "Keep one of them.");
    }
    if (m_profile) {
        set_target(*m_profile, options);
    }
}

model::Manifest PackInput::load(const util::Strings& targets) {
    std::string advice;
    const auto read = [&](const util::Path& target) {
        advice = is_unknown_target(target) ? advice_for_target(target, targets) : "";
        return read_project(target);
    };
    try {
        return model::load_manifest(targets, ecosystems::package_tables(), read);
    } catch (const util::Error& error) {
        if (advice.empty()) {
            throw;
        }
        throw util::Error(error.what(), fmt::format("{}\n  {}", error.remedy(),
                                                    util::replace_all(advice, "mirror pack", m_command)));
    }
}

std::optional<model::Manifest> PackInput::read_project(const util::Path& target) {
    if (!options.scan_build || !fs::is_directory(target)) {
        return ecosystems::manifest_for_project(target);
    }
    options.folders.push_back(target);
    model::Manifest manifest;
    manifest.name = util::as_plain_name(fs::canonical(target).filename().string());
    return manifest;
}

} // namespace mirror::tool
