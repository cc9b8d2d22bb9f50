#include "cargo.hpp"
#include "mirror/ecosystems/registry_entry.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::cargo {
namespace {

util::Command prepare_crate(const RegistrySpec& spec, const model::Entry& entry, const util::Path& folder,
                            PackContext& context) {
    std::string manifest =
        "[package]\nname = 'mirror-entry'\nversion = '0.0.0'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
    for (const auto& [name, range] : spec.packages) {
        manifest += fmt::format("[dependencies.'{}']\nversion = '{}'\nregistry = 'named'\n", name, range);
    }
    util::write_file(folder / "Cargo.toml", manifest);
    util::Command command = {
        {"cargo", "generate-lockfile", "--quiet", "--manifest-path", folder / "Cargo.toml"},
        context.environment(entry.access)};
    auto& environment = command.environment;
    if (entry.is_anonymous()) {
        // Cargo reads settings from the current folder upwards, and its built-in git ignores the proxy.
        command.arguments.insert(command.arguments.begin(), {"env", "-C", "/"});
        environment.set("CARGO_NET_GIT_FETCH_WITH_CLI", "true");
    }
    environment.set("CARGO_REGISTRIES_NAMED_INDEX",
                    spec.registry ? "sparse+" + spec.registry->str() : default_index_for(entry, "."));
    environment.set("CARGO_HOME", (folder.parent_path() / "cargo-home").string());
    environment.set_default("CARGO_HTTP_CAINFO", chosen_roots());
    // Cargo may be rustup's proxy, which must find the user's toolchain.
    const auto user = util::Environment::current();
    environment.set_default("RUSTUP_HOME", user.get("RUSTUP_HOME"));
    environment.set_default("RUSTUP_HOME", user.get("HOME") + "/.rustup");
    return command;
}

/// The client may have a lock with other versions. Upstream's index files let it ask for those, so that they
/// become misses.
std::vector<PinnedFile> resolve_with_index_files(const LockFile& lock, PackContext& context) {
    const auto crates = resolve_cargo_lock(lock, context);
    auto files = crates;
    for (const auto& crate : crates) {
        if (crate.package) {
            const auto url =
                parse_download_url(crate.package->source + index_file_of(crate.package->name), lock.where);
            files.push_back({{lock, {url}, {}, {}}});
        }
    }
    return files;
}

} // namespace

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    return resolve_by_locking({"Cargo.lock", prepare_crate, resolve_with_index_files}, entries, context);
}

} // namespace mirror::ecosystems::cargo
