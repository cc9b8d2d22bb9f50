#include "mirror/git/joined_pack.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::git {

JoinedPack::JoinedPack(const std::vector<Pack>& packs) {
    for (const auto& pack : packs) {
        m_sources.push_back({pack.file, util::File::open(pack.file)});
    }
    m_header = m_sources.at(0).file.read_at(0, Pack::k_count_offset) +
               util::from_hex(fmt::format("{:08x}", objects_in(packs)));
    if (packs.size() > 1) {
        m_joint_hasher.emplace("sha1");
    }
}

std::string JoinedPack::read() {
    // A delta names its base by id or by distance, so objects need no change when they follow another pack's.
    auto piece = std::exchange(m_header, {});
    while (piece.empty() && m_current < m_sources.size()) {
        piece = read_from(m_sources[m_current]);
    }
    if (m_joint_hasher && piece.empty()) {
        m_checksum = std::exchange(m_joint_hasher, std::nullopt)->finish();
    } else if (m_joint_hasher) {
        m_joint_hasher->update(piece);
    }
    return piece.empty() ? std::exchange(m_checksum, {}) : std::move(piece);
}

/// Some of the objects' bytes. At their end, it checks the pack and moves on to the next.
std::string JoinedPack::read_from(Source& source) {
    constexpr std::uint64_t k_piece_size = 256UL << 10U;
    if (source.position == 0) {
        source.hasher.update(source.file.read_at(0, Pack::k_header_size));
        source.position = Pack::k_header_size;
    }
    const auto left =
        source.file.size() - std::min(source.file.size(), source.position + Pack::k_checksum_size);
    auto piece = source.file.read_at(source.position, std::min(left, k_piece_size));
    source.hasher.update(piece);
    source.position += piece.size();
    if (piece.empty()) {
        m_checksum = source.hasher.finish();
        if (m_checksum != source.file.read_at(source.position, Pack::k_checksum_size)) {
            throw util::Error(fmt::format("{} does not match its checksum", source.path.string()),
                              "Run `mirror check --deep`.", util::Error::Kind::permanent,
                              util::Error::Cause::damaged);
        }
        ++m_current;
    }
    return piece;
}

} // namespace mirror::git
