#pragma once

#include "mirror/util/text.hpp"

#include <map>

namespace mirror::git {

/// Object ids by full ref name.
using Refs = std::map<std::string, std::string>;

constexpr std::string_view k_branch_prefix = "refs/heads/";
constexpr std::string_view k_tag_prefix = "refs/tags/";

/// What one snapshot holds of one repository.
struct Contents {
    Refs refs;
    /// The commit that a plain clone checks out.
    std::string head;
    /// The name, without refs/heads/, of upstream's default branch.
    std::string default_branch;
    /// Commits wanted by id. They may be unreachable from every ref.
    util::Strings pins;
    /// Commits whose parents were not fetched.
    util::Strings shallow;
    /// Packed only because another repository links to it.
    bool submodule = false;

    /// The ids from which everything held is reachable, sorted and unique.
    util::Strings tips() const;
};

/// The name, without refs/heads/, of the branch for a commit that no other ref reaches.
inline std::string pin_branch(const std::string& commit) {
    return "mirror-pin-" + commit;
}

/// Sorts ids and drops repeats, several times faster than a set would.
util::Strings sorted_ids(const std::vector<std::string_view>& ids);

bool is_object_id(std::string_view text);
/// A full name under refs/ that follows the rules of git-check-ref-format.
bool is_ref_name(std::string_view name);

} // namespace mirror::git
