#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// The snapshot that a new one of this name would replace. Nothing for one that is damaged, since that must
/// not stop its replacement.
inline std::optional<model::Snapshot> find_replaced(Store& store, const std::string& name) {
    try {
        return store.index.find(name);
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

} // namespace mirror::store
