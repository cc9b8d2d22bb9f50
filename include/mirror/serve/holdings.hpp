#pragma once

#include "mirror/store/store.hpp"

namespace mirror::serve {

/// The part of a store that a daemon answers from.
struct Holdings {
    store::Store& store;
    store::Scope scope;
    bool includes_cache;
};

} // namespace mirror::serve
