#pragma once

#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/model/miss.hpp"
#include "mirror/util/process.hpp"

#include <array>

// Packages that are named with no lock file. The ecosystem's own client writes one, for a scratch project.
namespace mirror::ecosystems {

/// What an [[npm]] or a [[cargo]] table asks for.
struct RegistrySpec : model::PackageSpec {
    static constexpr std::array k_keys = {"packages", "registry"};
    static std::shared_ptr<const model::PackageSpec> read(std::string_view ecosystem,
                                                          const util::TomlTable& table);
    /// For a miss of a package's page, whose path on its registry is `page`. Null if it is no such miss.
    static std::shared_ptr<const model::PackageSpec> for_miss(const model::Miss& miss, std::string_view page);

    std::string_view table() const override { return ecosystem; }
    std::string to_toml() const override;

    std::string ecosystem;
    /// The range of versions for each name.
    std::map<std::string, std::string> packages;
    /// Its path ends in a slash. If unset, the client's settings decide.
    std::optional<util::Url> registry;
};

/// How an ecosystem's client locks a project.
struct Locker {
    std::string_view lock_name;
    /// Writes the project into `folder`, and returns the command that locks it. The spec is rewritten.
    util::Command (*prepare)(const RegistrySpec& spec, const model::Entry& entry, const util::Path& folder,
                             PackContext& context);
    std::vector<PinnedFile> (*resolve)(const LockFile&, PackContext&);
};

std::vector<PinnedFile> resolve_by_locking(const Locker& locker,
                                           const std::vector<model::PackageEntry>& entries,
                                           PackContext& context);

} // namespace mirror::ecosystems
