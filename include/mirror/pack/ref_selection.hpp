#pragma once

#include "mirror/git/remote.hpp"
#include "mirror/model/manifest.hpp"

namespace mirror::pack {

/// What an entry's `refs` and `head` mean, given what upstream advertises.
struct RefSelection {
    git::Refs refs;
    /// Commit ids, whole or abbreviated.
    util::Strings commits;
    /// The object that `head` names, or one of `commits`.
    std::string head;
};

/// Throws an Error for a name that matches nothing, and where the listing shows that `commit` does not hold.
RefSelection select_refs(const model::GitEntry& entry, const git::Listing& listing);

/// Throws an Error with both ids unless `head` is the entry's `commit`, where it has one.
void require_pinned_commit(const model::GitEntry& entry, const std::string& head);

} // namespace mirror::pack
