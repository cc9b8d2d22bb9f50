#pragma once

#include "mirror/net/policy/url_rules.hpp"
#include "mirror/store/store.hpp"

namespace mirror::serve {

/// The part of a store that a daemon answers from.
struct Holdings {
    /// For a recording, which must fetch even what the store has.
    static Holdings none(store::Store& store) { return {store, {"no such slot:"}, false}; }

    store::Store& store;
    store::Scope scope;
    bool includes_cache;
    /// Keeps the scope's bundles mounted, for requests that outlast a reload.
    std::shared_ptr<store::MountedContent> mounted{};
    std::shared_ptr<const policy::UrlRules> rules = std::make_shared<policy::UrlRules>();
};

} // namespace mirror::serve
