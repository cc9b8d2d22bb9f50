#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// The files and folders that nothing in the index needs. They only waste space.
std::vector<util::Path> find_leftovers(Store& store);

struct Collected {
    std::uint64_t freed_bytes = 0;
    /// What had to be left as it was, and why.
    std::vector<util::Error> warnings;
};

/// What becomes of the downloads that failed packs left.
enum class Downloads { discard, keep };

/// Deletes leftovers, git objects that no snapshot reaches, and what was unpacked from bundles unless one is
/// being served. It works on a full disk. Waits for any pack, import or export to end, and calls `on_wait`
/// first if it has to.
Collected collect_garbage(Store& store, Downloads downloads = Downloads::discard,
                          const std::function<void()>& on_wait = {});

} // namespace mirror::store
