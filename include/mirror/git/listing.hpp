#pragma once

#include "mirror/git/contents.hpp"

namespace mirror::git {

/// What upstream advertises.
struct Listing {
    Refs refs;
    /// The object that each annotated tag points to, by the tag's name.
    Refs peeled;
    std::string head;           ///< Empty if upstream's HEAD leads nowhere.
    std::string default_branch; ///< Without refs/heads/.
    /// Upstream was given a password, a token or an ssh key.
    bool credentials = false;

    /// Keeps HEAD, branches, tags, and the refs that match `other_refs`. A peeled tag's name ends in ^{}.
    void add(std::string_view id, std::string_view name, const util::Strings& other_refs = {});
    void set_head_target(std::string_view name);
    /// Guesses the default branch if none is known, as old servers and old git do not say where HEAD points.
    void finish();
};

// Reads a server's refs as a client does. Each parser gives nothing unless the answer is whole and usual.

/// True if this answer to info/refs is in protocol v2, with the ls-refs command and SHA-1 ids.
bool offers_ls_refs(std::string_view advertisement);
/// Parses an answer to info/refs in protocol v0.
std::optional<Listing> parse_advertisement(std::string_view advertisement);
/// An ls-refs for all refs, as `git ls-remote --symref` sends it.
std::string ls_refs_request();
std::optional<Listing> parse_ls_refs(std::string_view answer);

} // namespace mirror::git
