#pragma once

#include "mirror/git/repository.hpp"

#include <set>

// Finds the objects that another machine, the peer, lacks. Git's revision ranges cannot do this: they assume
// that whoever has a commit has all its ancestors, and cannot use a commit that only the peer has.

namespace mirror::git {

/// What the peer is known to have of one repository.
struct PeerObjects {
    /// The peer has each of these with its whole tree, but perhaps not its parents.
    std::set<std::string> commits;
    /// Tags, and the trees and blobs of a few commits, for a sender that lacks those commits.
    std::set<std::string> objects;
    /// Histories known only by their tips and shallow boundary. The sender follows them as far as it can.
    std::vector<Contents> outlines;

    /// Adds `contents`, all of which must be in `repository`.
    void add(Repository& repository, const Contents& contents);
};

/// What must be sent for the peer to have all of `contents`.
struct Difference {
    /// A sample of the objects that the peer must have, each with its tree. Empty if it has nothing useful.
    util::Strings base;
    /// Input for `stream_thin_pack`; empty if the peer has everything.
    std::string listing;
};

Difference find_difference(Repository& repository, const Contents& contents, const PeerObjects& peer);

/// Streams a pack whose objects may be deltas against those of the base.
void stream_thin_pack(const Repository& repository, const Difference& difference, const util::Sink& sink);

} // namespace mirror::git
