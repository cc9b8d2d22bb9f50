#pragma once

#include "mirror/ecosystems/pypi/project.hpp"
#include "mirror/ecosystems/pypi/resolver.hpp"

// Requirements that name a repository, an archive or a folder, and so no index describes them.
namespace mirror::ecosystems::pypi {

struct LocatedProject : Project {
    /// Set for a download. A folder or a file on this machine travels with the user's project.
    std::optional<PinnedFile> file{};
};

/// Fetches what the need names, and reads it. Returns nothing if it was left out. No job may call it.
std::optional<LocatedProject> read_location(const model::Entry& entry, const Need& need, const TreeCopy& copy,
                                            PackContext& context);

/// What the project requires on the targets, with the extras that are `wanted`. Warns of what it cannot read.
std::vector<Need> needs_of(const Project& project, const Need& wanted, const Targets& targets,
                           util::Progress& progress);

} // namespace mirror::ecosystems::pypi
