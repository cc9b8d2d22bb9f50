#pragma once

#include "mirror/git/view.hpp"
#include "mirror/store/cache.hpp"
#include "mirror/store/choice.hpp"
#include "mirror/store/index.hpp"
#include "mirror/store/layout.hpp"

namespace mirror::store {

/// A store, made on first use. Several processes may have it open at once.
///
/// Every entry in the index has its bytes on disk. So content is synced into place before the index names
/// it (see Insertion), and is deleted only after the index has stopped naming it (see collect_garbage).
struct Store {
    explicit Store(const util::Path& root);

    /// The file that answers for `url`.
    std::optional<model::File> find_file(const util::Url& url, const Scope& scope,
                                         const HeaderOf& header_of = {});

    /// Unites what several snapshots hold of a repository, in a new folder under `scratch`. A cached
    /// copy's branches and HEAD outrank theirs, but its tags do not.
    std::unique_ptr<git::View> make_view(const std::vector<Held<model::Repository>>& held,
                                         const std::optional<CachedRepository>& cached,
                                         const util::Path& scratch) const;

    const Layout layout;
    Index index;
    Cache cache{layout};
};

} // namespace mirror::store
