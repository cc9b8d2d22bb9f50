#pragma once

#include "mirror/git/contents.hpp"

namespace mirror::git {

/// A request for whole histories, from a client that has nothing. Any pack of those objects answers it.
struct FullClone {
    util::Strings wants; ///< Sorted.
    /// The client also takes the tags that point into those histories.
    bool includes_tags = false;

    /// Nothing for any other request, or for one with an option that is not known here.
    static std::optional<FullClone> parse(std::string_view body, bool is_v2);
};

/// What precedes the pack in the answer to a FullClone. Then come `pack_packets` and a flush.
std::string pack_opening(bool is_v2);
std::string pack_packets(std::string_view bytes);

} // namespace mirror::git
