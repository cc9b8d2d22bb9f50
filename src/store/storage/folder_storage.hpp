#pragma once

#include "mirror/store/storage/storage.hpp"

namespace mirror::store {

/// Keeps each object as a file under `root`, which must exist.
std::unique_ptr<Storage> open_folder_storage(const util::Path& root);

} // namespace mirror::store
