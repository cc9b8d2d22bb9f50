#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/util/file.hpp"

// The packs in a repository's object folder.

namespace mirror::store {

class Layout;

struct SortedPacks {
    std::vector<git::Pack> sound;
    std::vector<git::Pack> damaged;
};

/// Reads every pack of the repository.
SortedPacks sort_packs(const util::Path& objects);

/// Moves packs into an object folder, durably.
void publish_packs(const Layout& layout, const std::vector<git::Pack>& packs, const util::Path& objects);

/// Saves a note that `objects` has exact packs (see git/exact_packs.hpp). A note only saves time, so its
/// folder is not synced, and a failure is ignored. `scratch` must lie in the store.
void save_exactness_note(const Layout& layout, const util::Path& objects, const std::string& note,
                         const util::Path& scratch);
/// Whether such a note says that the packs are exact for all of `parts` together. It walks no history.
bool is_noted_exact(const util::Path& objects, const std::vector<git::Contents>& parts,
                    const util::Path& scratch);
/// Makes and saves such a note, if it is true. That takes a walk over the whole history.
void note_if_exact(const Layout& layout, const util::Path& objects, const std::vector<git::Contents>& parts,
                   const util::Path& scratch);

void delete_pack(const git::Pack& pack);
/// Hides a pack from git, and keeps its bytes.
void set_aside(const git::Pack& pack);

/// Copies `contents` from a partly damaged object folder into packs under `folder`. Returns no packs if an
/// object that it needs is damaged.
std::vector<git::Pack> salvage(const util::Path& objects, const git::Contents& contents,
                               const util::Path& folder);

/// Why `packs` do not hold all of `contents`; nothing if they do.
std::optional<std::string> history_damage(const std::vector<git::Pack>& packs, const git::Contents& contents,
                                          const util::Path& scratch);

/// The same for each of many snapshots of one repository, at little more than the cost of one. `on_whole`
/// gets the parts that pass, some of them merged, in a repository that borrows `packs`.
std::vector<std::optional<std::string>>
history_damage(const std::vector<git::Pack>& packs, const std::vector<git::Contents>& parts,
               const util::Path& scratch,
               const std::function<void(git::Repository&, const git::Contents&)>& on_whole = {});

} // namespace mirror::store
