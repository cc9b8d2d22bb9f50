#pragma once

#include "context.hpp"

namespace mirror::sync {

/// Gets the entries' repositories and, level by level, their submodules, and adds them to the insertion.
std::vector<snapshot::Repository> pack_repositories(Context& context,
                                                    const std::vector<manifest::GitEntry>& entries);

} // namespace mirror::sync
