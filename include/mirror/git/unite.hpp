#pragma once

#include "mirror/git/repository.hpp"

#include <span>

// Several snapshots may hold one repository. These make one repository of them; later ones win a clash.

namespace mirror::git {

struct Advertisement {
    Refs refs;
    /// A full ref name, or a commit id where HEAD must be detached.
    std::string head;

    std::string head_commit() const { return is_object_id(head) ? head : refs.at(head); }
};

/// The refs and HEAD to serve, before any branches for pins.
Advertisement unite_refs(std::span<const Contents> parts);

/// Gives `repository`, which must see the objects of every part, the boundary of the united history: a
/// commit is on it only while no part holds its parents. Returns the tips of all the parts.
util::Strings unite_history(Repository& repository, std::span<const Contents> parts);

} // namespace mirror::git
