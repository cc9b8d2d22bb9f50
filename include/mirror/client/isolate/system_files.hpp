#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

namespace mirror::isolate {

/// A file or folder that is mounted over one of the system's.
struct Cover {
    util::Path source;
    util::Path target;
};

/// Writes into `folder` what makes every name lead to the mirror, and the system's trust stores hold
/// `authority` (DER). Only what exists under `root` is covered.
std::vector<Cover> write_covers(const util::Path& folder, const std::string& authority,
                                const util::Path& root = "/");

} // namespace mirror::isolate
