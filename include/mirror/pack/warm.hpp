#pragma once

#include "mirror/pack/pack.hpp"

namespace mirror::pack {

struct Warmed {
    /// Describes what was fetched. It is in no store.
    model::Snapshot snapshot;
    /// Why, by URL: the daemon cannot serve these while upstream is down.
    std::map<std::string, std::string> not_kept;
};

/// Fetches what `make_snapshot` would, for the caching daemon that the proxy variables lead to. Files are
/// checked and dropped as they come. `scratch` is an empty store, for what must be read to find the rest.
Warmed warm_cache(store::Store& scratch, model::Manifest whole, PackOptions options,
                  util::Progress& progress);

} // namespace mirror::pack
