#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/util/digest.hpp"

// Packs are exact for some tips if they hold all that the tips reach, each object once, and nothing else.
// They can then be sent as they are, with no walk over the history. A note in the object folder records this.
// It is a digest of the tips and of the packs' checksums, so a stale or damaged note matches nothing.

namespace mirror::git {

util::Path exactness_note(const util::Path& objects);

/// All the packs that `repository` sees, if a note says that they are exact for `tips`. Otherwise none.
std::vector<Pack> exact_packs(const Repository& repository, const util::Strings& tips);

/// The text of the note, if the packs are exact. `reached` is what `count_objects` gives for `tips`.
std::optional<std::string> prove_exact(const Repository& repository, const util::Strings& tips,
                                       std::uint64_t reached);

/// As `check_complete`, but leaves a note if the packs are exact, and trusts an earlier one.
void check_and_note(Repository& repository, const Contents& contents);

/// Reads packs that share no object as one pack.
class JoinedPack {
public:
    /// Opens them all, so they may be deleted afterwards.
    explicit JoinedPack(const std::vector<Pack>& packs);

    /// The next piece, or an empty one at the end. If a pack is damaged, it throws before the last piece.
    std::string read();

private:
    struct Source {
        util::Path path;
        util::File file;
        util::Hasher hasher{"sha1"};
        std::uint64_t position = 0;
    };

    std::string read_from(Source& source);

    std::vector<Source> m_sources;
    std::size_t m_current = 0;
    std::string m_header;
    /// A single pack keeps its own checksum.
    std::optional<util::Hasher> m_joint_hasher;
    std::string m_checksum;
};

} // namespace mirror::git
