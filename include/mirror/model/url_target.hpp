#pragma once

#include "mirror/model/manifest.hpp"

namespace mirror::model {

/// The manifest that a URL on the command line stands for; nothing if `target` is not written as a URL.
/// It is a repository if it ends in .git, has @REF, is OWNER/REPO on a forge or is not http; otherwise a
/// file.
std::optional<Manifest> manifest_from_url(std::string_view target);

} // namespace mirror::model
