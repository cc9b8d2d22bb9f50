#pragma once

#include "mirror/git/repository.hpp"

#include <set>

// Walks over the objects that a repository sees. Each stops at the repository's shallow boundary.

namespace mirror::git {

/// The commit that each name resolves to, through any tags. Names that resolve to no commit are left out.
std::map<std::string, std::string> peel_to_commits(const Repository& repository, const util::Strings& names);

/// The type of each object that is present.
std::map<std::string, std::string> object_types(const Repository& repository, const util::Strings& ids);

/// The id of each of `names`, such as COMMIT:PATH, that is present.
std::map<std::string, std::string> object_ids(const Repository& repository, const util::Strings& names);

/// The size of each object that is present.
std::map<std::string, std::uint64_t> object_sizes(const Repository& repository, const util::Strings& ids);

/// The first of `ids` that is not present.
std::optional<std::string> first_missing(const Repository& repository, const util::Strings& ids);

/// Calls `visit(id, content)` for each of `ids`, all of which must be present and small.
void read_objects(const Repository& repository, const util::Strings& ids,
                  const std::function<void(std::string_view, std::string_view)>& visit);

/// The parents that each commit names, whether or not they are held.
std::map<std::string, util::Strings> parents_of(const Repository& repository, const util::Strings& commits);

/// Those of `commits` that `tips` reach.
std::set<std::string> reachable_among(const Repository& repository, const util::Strings& tips,
                                      const std::set<std::string>& commits);

/// The fewest of `commits` that must be added to `tips` for all of `commits` to be reached.
util::Strings unreached_tips(const Repository& repository, const util::Strings& tips,
                             const util::Strings& commits);

/// Throws unless the head, branches, pins and boundary of `contents` are commits that are present.
void check_commits(const Repository& repository, const Contents& contents);

/// The objects that a walk came to.
struct Reached {
    std::uint64_t count = 0;
    /// Git has the empty tree built in, so a walk may count it although no pack holds it.
    bool has_empty_tree = false;
};
constexpr std::string_view k_empty_tree_id = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// Sets the shallow boundary to that of `contents`, and throws unless all that it reaches is present.
Reached check_complete(Repository& repository, const Contents& contents);

/// Walks all that `tips` reach. Throws if an object is missing.
Reached count_objects(const Repository& repository, const util::Strings& tips);

/// Streams one self-contained pack of all that `tips` reach.
void stream_pack(const Repository& repository, const util::Strings& tips, const util::Sink& sink);

enum class Borrowed { include, leave_out };
/// Writes a pack of what `tips` reach, with its index, into the empty object folder `objects`.
std::vector<Pack> write_packs(const Repository& repository, const util::Strings& tips, Borrowed borrowed,
                              const util::Path& objects);

/// Each of `items` on a line of its own, as git's --stdin wants them.
std::string as_lines(const util::Strings& items, std::string_view prefix = {}, std::string_view suffix = {});

} // namespace mirror::git
