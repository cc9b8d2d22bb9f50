#pragma once

#include "mirror/store/bucket/replica.hpp"

namespace mirror::bucket {

struct Collected {
    std::uint64_t freed_bytes = 0;
    /// What a later run will free.
    std::uint64_t marked_bytes = 0;
};

/// Marks the content that nothing needs, and deletes what has been marked for longer than `grace`. Imports
/// are safe beside it whatever the grace, which is for readers of snapshots that were removed or replaced.
Collected collect_garbage(const Replica& replica, std::chrono::seconds grace);

} // namespace mirror::bucket
