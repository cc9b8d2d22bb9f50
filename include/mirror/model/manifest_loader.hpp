#pragma once

#include "mirror/model/manifest_parser.hpp"

namespace mirror::model {

/// Reads each target, a manifest file, a built-in name or a URL, with all that it includes. Several targets
/// become one manifest, named by joining their names with "+".
Manifest load_manifest(const util::Strings& targets, std::span<const PackageTable> tables);

} // namespace mirror::model
