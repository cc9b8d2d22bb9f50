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

/// Throws an Error if a name matches nothing, or if the listing shows that the head is not the pinned
/// `commit`.
RefSelection select_refs(const model::GitEntry& entry, const git::Listing& listing);

/// Throws an Error if the entry pins a `commit` and `head` differs from it.
void require_pinned_commit(const model::GitEntry& entry, const std::string& head);

} // namespace mirror::pack
