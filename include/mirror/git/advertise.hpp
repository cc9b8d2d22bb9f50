#pragma once

#include "mirror/git/remote.hpp"

// Builds upload-pack's ref advertisements for a repository whose objects have not been fetched yet.

namespace mirror::git {

/// The answer to info/refs in protocol v0.
std::string advertise_refs(const Listing& listing);

/// The answer to info/refs in protocol v2.
std::string advertise_commands();

/// The refs that an ls-refs with these prefixes asks for. HEAD counts as one.
Refs refs_matching(const Listing& listing, const util::Strings& prefixes);

/// The answer to that ls-refs.
std::string list_refs(const Listing& listing, const util::Strings& prefixes);

} // namespace mirror::git
