#pragma once

#include "mirror/git/repository.hpp"

#include <span>

// Merges the copies of one repository that several snapshots hold. In a conflict, the later copy wins.

namespace mirror::git {

struct Advertisement {
    Refs refs;
    /// A full ref name, or a commit id where HEAD must be detached.
    std::string head;

    std::string head_commit() const { return is_object_id(head) ? head : refs.at(head); }
};

/// The refs and HEAD to serve, before any branches for pins.
Advertisement unite_refs(std::span<const Contents> parts);

/// Sets the shallow boundary of the merged history: a commit is on it only if no part holds its parents.
/// `repository` must see the objects of every part. Returns the tips of all the parts.
util::Strings unite_history(Repository& repository, std::span<const Contents> parts);

} // namespace mirror::git
