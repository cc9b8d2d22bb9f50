#pragma once

#include "mirror/store/check.hpp"

namespace mirror::store {

/// Something that a repair did.
struct Repair {
    /// A path, for what has no URL.
    std::string url;
    std::string snapshot;
    std::string action;
};

struct RepairEvents {
    std::function<void(const Repair&)> on_repair;
    /// Called before waiting for another process that is adding or copying content.
    std::function<void()> on_wait;
    util::OnWarning on_warning;
};

/// Reads every byte, repairs what it can, and stops all other damaged content from being served. A snapshot
/// still lists content that it has lost, so that a request for it fails instead of getting another snapshot's
/// bytes. Returns the damage that is left.
CheckReport repair(const util::Path& root, const RepairEvents& events);

struct Rebuilt {
    std::size_t snapshots = 0;
    /// Where the old file now is; empty if there was none.
    util::Path kept;
};

/// Replaces index.db with one built from the snapshots' descriptions. Misses that an older mirror wrote
/// there, and snapshots without a description, are copied from the old file as far as it is readable. An
/// interrupted rebuild can be run again, and until then the store refuses to open.
Rebuilt rebuild_index(const Layout& layout);

} // namespace mirror::store
