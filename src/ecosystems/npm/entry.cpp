#include "mirror/ecosystems/registry_entry.hpp"
#include "mirror/util/json.hpp"
#include "npm.hpp"

namespace mirror::ecosystems::npm {
namespace {

/// Npm runs the "prepare" script of a dependency from git whatever its flags say, so it may start no program.
constexpr const char* k_spawn_guard = R"(require("child_process").ChildProcess.prototype.spawn = () => {
    throw new Error("a dependency comes from git, so lock the project yourself and pack a package-lock.json");
};
)";

util::Command prepare_project(const RegistrySpec& spec, const model::Entry& entry, const util::Path& folder,
                              PackContext& context) {
    util::write_file(folder / "package.json",
                     util::compact_json(util::json::object{{"dependencies", util::to_json(spec.packages)}}));
    // With --force, npm takes a package that is for another platform than this one.
    util::Command command = {{"npm", "install", "--package-lock-only", "--package-lock", "--ignore-scripts",
                              "--force", "--no-audit", "--no-update-notifier", "--loglevel=error", "--prefix",
                              folder, "--cache", folder.parent_path() / "npm-cache"},
                             context.environment(entry.access)};
    util::write_file(folder / "guard.cjs", k_spawn_guard);
    command.environment.set("NODE_OPTIONS",
                            command.environment.get("NODE_OPTIONS") + " --require " +
                                util::compact_json(util::json::string((folder / "guard.cjs").string())));
    if (entry.is_anonymous()) {
        command.environment.set("npm_config_globalconfig", (folder / "no-settings").string());
    }
    if (spec.registry) {
        command.environment.set("npm_config_registry", spec.registry->str());
    }
    command.environment.set_default("NODE_EXTRA_CA_CERTS", chosen_roots());
    return command;
}

std::vector<PinnedFile> resolve_scratch_lock(const LockFile& lock, PackContext& context) {
    return read_package_lock(lock, context, Client::has_no_lock);
}

} // namespace

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    return resolve_by_locking({"package-lock.json", prepare_project, resolve_scratch_lock}, entries, context);
}

} // namespace mirror::ecosystems::npm
