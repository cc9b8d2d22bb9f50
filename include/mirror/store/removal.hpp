#pragma once

#include "mirror/store/store.hpp"

// Removal that works on a full disk, where a database has no room for its journal.

namespace mirror::store {

/// Removes the snapshots in these slots. A name that no snapshot has may stand for its salvage. Returns
/// false if the disk was full; the index can then not be changed until `collect_garbage` has made room.
bool remove_snapshots(Store& store, const util::Strings& names);

/// Removes the responses that are cached under these keys, in one transaction.
void remove_cached_files(Store& store, const util::Strings& keys, const util::OnWarning& on_warning);
/// Returns false, and removes nothing, if the repository is in use.
bool remove_cached_repository(Store& store, const std::string& key, const util::OnWarning& on_warning);

} // namespace mirror::store
