#pragma once

#include "mirror/util/file.hpp"

namespace mirror::store {

class Layout;

struct Rebuilt {
    std::size_t snapshots = 0;
    /// Where the old file now is; empty if there was none.
    util::Path kept;
};

/// Replaces index.db with one made from the snapshots' descriptions. What has none, and the list of misses,
/// is taken from the old file as far as that can be read. If this is cut short, it can be run again, and the
/// store is refused until then.
Rebuilt rebuild_index(const Layout& layout);

} // namespace mirror::store
