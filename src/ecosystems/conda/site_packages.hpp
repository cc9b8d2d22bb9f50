#pragma once

#include "mirror/ecosystems/pack_context.hpp"

namespace mirror::ecosystems::conda {

/// Fetches the packages that are for Python, and returns the METADATA of each project that they install.
util::Strings read_site_packages(const std::vector<PinnedFile>& packages, PackContext& context);

} // namespace mirror::ecosystems::conda
