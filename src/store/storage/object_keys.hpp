#pragma once

#include "mirror/store/storage/storage.hpp"

namespace mirror::store {

/// True if it has the form that `Object` describes, and so cannot lead out of its storage.
bool is_key(std::string_view key);

void require_key(const std::string& key, const Storage& storage);

} // namespace mirror::store
