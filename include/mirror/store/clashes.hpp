#pragma once

#include "mirror/store/index.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::store {

/// A URL or a ref that an existing snapshot serves, and that a new snapshot would serve differently.
struct Clash {
    std::string what;
    std::string other_snapshot;
    /// True for a file with a checksum, and for a tag.
    bool pinned;
};

/// Warns of each pinned item that a snapshot packed or recorded here has overridden.
void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress);

} // namespace mirror::store
