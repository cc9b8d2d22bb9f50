#pragma once

#include "mirror/git/remote.hpp"

// Reading what git prints as it talks to upstream.

namespace mirror::git {

/// Transient, unless git's words show that retrying is useless.
util::Error remote_failure(const util::Outcome& outcome);

/// The byte count in a line such as "Receiving objects:  45% (9/20), 1.20 MiB | 300.00 KiB/s".
std::optional<std::uint64_t> received_bytes(std::string_view line);

/// Takes a line of `git ls-remote`. Of refs that are neither branches nor tags, it keeps those that match
/// `other_refs`.
void add_to_listing(Listing& listing, std::string_view line, const util::Strings& other_refs);

/// For old servers and old git, which do not say where HEAD points.
std::string guess_default_branch(const Listing& listing);

} // namespace mirror::git
