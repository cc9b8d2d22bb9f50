#pragma once

#include "mirror/git/pack.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::git {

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
