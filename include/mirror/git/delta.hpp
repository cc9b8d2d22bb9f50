#pragma once

#include "mirror/git/repository.hpp"

#include <set>

// Sending only what another machine lacks. Git's own ranges will not do: they take a commit for proof of all
// its ancestors, and cannot use a commit that only the other machine has.

namespace mirror::git {

/// What another machine is known to have of one repository.
struct PeerObjects {
    /// Each stands for itself and its whole tree, and not for its parents.
    std::set<std::string> commits;
    /// Tags, and the trees and blobs of a few commits, for a sender that lacks those commits.
    std::set<std::string> objects;
    /// Histories known only by their tips and boundary. They count as far as the sender can follow them.
    std::vector<Contents> outlines;

    /// Notes `contents`, all of which `repository` must hold.
    void add(Repository& repository, const Contents& contents);
};

/// What must be sent for `contents` to be whole on the other machine.
struct Difference {
    /// Some of the objects that the other machine must have, each with its tree. None if it has nothing
    /// of use.
    util::Strings base;
    /// Input for `stream_thin_pack`; empty if it has everything.
    std::string listing;
};

Difference find_difference(Repository& repository, const Contents& contents, const PeerObjects& holdings);

/// Streams a pack whose objects may be stored as changes to those of the base.
void stream_thin_pack(const Repository& repository, const Difference& difference, const util::Sink& sink);

} // namespace mirror::git
