#pragma once

#include "mirror/store/store.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::bundle {

/// Streams a snapshot that `store` holds as a bundle, checking each byte on its way. Returns its size.
std::uint64_t export_snapshot(const store::Store& store, const snapshot::Snapshot& snapshot,
                              const util::Sink& output, util::Progress& progress);

} // namespace mirror::bundle
