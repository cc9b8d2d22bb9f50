#include "mirror/git/exact_packs.hpp"

#include "mirror/git/history.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::git {
namespace {

std::vector<Pack> packs_seen_by(const Repository& repository) {
    std::vector<Pack> packs;
    for (const auto& folder : repository.object_folders()) {
        util::append(packs, packs_in(folder));
    }
    return packs;
}

std::uint64_t objects_in(const std::vector<Pack>& packs) {
    std::uint64_t count = 0;
    for (const auto& pack : packs) {
        count += pack.object_count();
    }
    return count;
}

std::string note_for(const std::vector<Pack>& packs, const util::Strings& tips) {
    util::Strings checksums;
    for (const auto& pack : packs) {
        checksums.push_back(util::to_hex(pack.checksum()));
    }
    std::ranges::sort(checksums);
    return util::sha256_hex(as_lines(checksums, "pack ") + as_lines(tips)) + '\n';
}

} // namespace

util::Path exactness_note(const util::Path& objects) {
    return objects / "exact";
}

std::vector<Pack> exact_packs(const Repository& repository, const util::Strings& tips) {
    try {
        util::Strings notes;
        for (const auto& folder : repository.object_folders()) {
            if (auto note = util::try_read_file(exactness_note(folder))) {
                notes.push_back(std::move(*note));
            }
        }
        if (notes.empty() || !repository.shallow().empty()) {
            return {};
        }
        const auto packs = packs_seen_by(repository);
        return util::has(notes, note_for(packs, tips)) ? packs : std::vector<Pack>();
    } catch (const util::Error&) {
        return {}; // Git is asked instead, and names the damage.
    }
}

std::optional<std::string> prove_exact(const Repository& repository, const util::Strings& tips,
                                       std::uint64_t reached) {
    if (!repository.shallow().empty() ||
        std::ranges::any_of(repository.object_folders(), has_loose_objects)) {
        return std::nullopt;
    }
    // The walk found every object in these packs, so equal counts leave no room for another or for a copy.
    const auto packs = packs_seen_by(repository);
    return objects_in(packs) == reached ? std::optional(note_for(packs, tips)) : std::nullopt;
}

void check_and_note(Repository& repository, const Contents& contents) {
    const auto tips = contents.tips();
    repository.set_shallow(contents.shallow);
    if (!exact_packs(repository, tips).empty()) {
        check_commits(repository, contents);
    } else if (const auto note = prove_exact(repository, tips, check_complete(repository, contents))) {
        util::write_file(exactness_note(repository.objects()), *note);
    }
}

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
