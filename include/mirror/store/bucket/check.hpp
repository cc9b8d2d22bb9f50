#pragma once

#include "mirror/store/bucket/replica.hpp"
#include "mirror/store/repair.hpp"

namespace mirror::bucket {

/// Checks the bucket itself, whatever the local copy holds.
store::CheckReport check(const Replica& replica, store::Check depth);

/// Reads every byte, and drops what is damaged from the cache. Returns the damage that is left, which only an
/// import mends. No daemon serves that meanwhile, since each checks what it reads.
store::CheckReport repair(const Replica& replica, const store::RepairEvents& events);

} // namespace mirror::bucket
