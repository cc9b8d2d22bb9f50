#pragma once

#include "mirror/model/manifest_toml.hpp"

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace mirror::model {

/// Gives the manifest for a folder, or for a file that is not itself a manifest.
using ReadProject = std::function<std::optional<Manifest>(const util::Path&)>;

/// Reads each target with all that it includes. A target is a manifest file, a built-in name, a URL, or what
/// `read_project` takes. Several targets become one manifest, named by joining their names with "+".
Manifest load_manifest(const util::Strings& targets, std::span<const PackageTable> tables,
                       const ReadProject& read_project = nullptr);

/// The manifest for a URL on the command line; nothing if `target` is not a URL. The URL names a repository
/// if it ends in .git, has @REF, is OWNER/REPO on a forge or is not http, and otherwise a file.
std::optional<Manifest> manifest_from_url(std::string_view target);

/// The text of each file in manifests/, by its name without .toml.
const std::map<std::string, std::string_view>& builtin_manifests();

} // namespace mirror::model
