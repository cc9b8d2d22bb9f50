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
    /// The item itself is still served. What changes is another spelling of its URL, its name on an index, or
    /// a branch with its tag's name. That is only warned of, since both snapshots may be right.
    bool is_indirect = false;
};

std::vector<Clash> find_clashes(Index& index, const model::Snapshot& incoming);

/// Throws if the snapshot `name` would change how a pinned item itself is served.
void refuse_pinned(const std::string& name, const std::vector<Clash>& clashes);
/// Warns of the pinned items that a snapshot packed or recorded here has overridden.
void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress);

} // namespace mirror::store
