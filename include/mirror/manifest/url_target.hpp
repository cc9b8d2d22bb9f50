#pragma once

#include "mirror/manifest/manifest.hpp"

namespace mirror::manifest {

/// The manifest that a URL on the command line stands for; nothing if `target` is not written as a URL.
/// It is a repository if it ends in .git, has @REF, is OWNER/REPO on a forge or is not http; otherwise a
/// file.
std::optional<Manifest> from_url(std::string_view target);

} // namespace mirror::manifest
