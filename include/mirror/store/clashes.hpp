#pragma once

#include "mirror/store/index.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::store {

/// Something that another snapshot answers now, and that a new one would answer differently.
struct Clash {
    std::string what;
    std::string other_snapshot;
    /// A file with a checksum, or a tag.
    bool pinned;
};

std::vector<Clash> find_clashes(Index& index, const model::Snapshot& incoming);

/// For clashes that a snapshot made here has won.
void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress);

} // namespace mirror::store
