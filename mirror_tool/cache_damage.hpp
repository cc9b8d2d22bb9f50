#pragma once

#include "mirror/store/store.hpp"
#include "output.hpp"

namespace mirror::tool {

/// For commands that can do without the cache: a damaged one is a warning, and reads as empty.
inline void tolerate_cache_damage(store::Store& store) {
    store.cache.database.tolerate_damage([](const util::Error& error) {
        print_warning(util::describe(error.about("the cache is not used")));
    });
}

} // namespace mirror::tool
