#include "mirror/ecosystems/registry_entry.hpp"
#include "mirror/util/json.hpp"
#include "npm.hpp"

namespace mirror::ecosystems::npm {
namespace {

util::Command prepare_project(const RegistrySpec& spec, const model::Entry& entry, const util::Path& folder,
                              PackContext& context) {
    util::write_file(folder / "package.json",
                     util::compact_json(util::json::object{{"dependencies", util::to_json(spec.packages)}}));
    // With --force, npm takes a package that is for another platform than this one.
    util::Command command = {{"npm", "install", "--package-lock-only", "--package-lock", "--ignore-scripts",
                              "--force", "--no-audit", "--no-update-notifier", "--loglevel=error", "--prefix",
                              folder, "--cache", folder.parent_path() / "npm-cache"},
                             context.environment(entry.anonymous)};
    if (entry.anonymous) { // A repository's own settings could make npm run a program.
        command.arguments.emplace_back("--git=false");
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
