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
    /// Another process is adding or copying content.
    std::function<void()> on_wait;
    util::OnWarning on_warning;
};

/// Reads every byte, mends what the store has the means to, and takes all other damage out of service. A
/// snapshot keeps naming what it has lost, so that asking for it is an error, and never another snapshot's
/// bytes. Returns the damage that is left.
CheckReport repair(const util::Path& root, const RepairEvents& events);

} // namespace mirror::store
