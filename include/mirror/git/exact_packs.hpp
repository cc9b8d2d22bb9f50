#pragma once

#include "mirror/git/history.hpp"

// Packs are exact for some tips if they hold all that the tips reach, each object once, and nothing else.
// They can then be sent as they are, with no walk over the history. A note in the object folder records this.
// It is a digest of the tips and of the packs' checksums, so a stale or damaged note matches nothing.

namespace mirror::git {

util::Path exactness_note(const util::Path& objects);

/// All the packs that `repository` sees, if a note says that they are exact for `tips`. Otherwise none.
std::vector<Pack> exact_packs(const Repository& repository, const util::Strings& tips);

/// Whether `packs` hold each object of a walk once, and no other. The walk must have seen only these packs.
bool hold_exactly(const std::vector<Pack>& packs, const Reached& reached);

/// The text of the note, if the packs are exact. `reached` is what `count_objects` gives for `tips`.
std::optional<std::string> prove_exact(const Repository& repository, const util::Strings& tips,
                                       const Reached& reached);

/// As `check_complete`, but leaves a note if the packs are exact, and trusts an earlier one.
void check_and_note(Repository& repository, const Contents& contents);

} // namespace mirror::git
