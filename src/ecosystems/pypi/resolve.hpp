#pragma once

#include "mirror/ecosystems/pack_context.hpp"

namespace mirror::ecosystems::pypi {

/// The wheels and source distributions that the entries need.
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

} // namespace mirror::ecosystems::pypi
