#pragma once

#include "mirror/git/protocol.hpp"

namespace mirror::git {

/// The branches and tags that a `git fetch` over protocol v2 asks for by name, and fails without. A clone
/// names none: it lists them all and then chooses.
util::Strings named_refs(const UploadRequest& request);

/// True for the short or full name of a ref that is safe to show, and to write in a manifest.
bool is_plain_ref(const std::string& name);

} // namespace mirror::git
