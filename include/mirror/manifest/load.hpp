#pragma once

#include "mirror/manifest/manifest.hpp"

namespace mirror::manifest {

/// Reads each target, a manifest file, a built-in name or a URL, with all that it includes. Several targets
/// become one manifest, named by joining their names with "+".
Manifest load(const util::Strings& targets);

} // namespace mirror::manifest
