#pragma once

#include "mirror/model/snapshot.hpp"

#include <set>

namespace mirror::bundle {

/// The newest bundle format that this program reads.
constexpr std::uint64_t k_format = 7;
constexpr std::string_view k_index_name = "index.json";
constexpr std::string_view k_signature_name = "index.json.sig";
/// An index is read into memory, so a larger one is neither read nor written.
constexpr std::uint64_t k_largest_index = 1ULL << 30U;
/// The member name of a bundle's first program. Further programs are named mirror-PLATFORM.
constexpr std::string_view k_program_name = "mirror";

/// A file's bytes or a git pack, as one member of the tar. The digests are those of the uncompressed content,
/// and the SHA-256 also names the member. Older bundles have no states.
struct Member : util::ChunkDigests {
    /// No chunk's zstd frame is larger.
    static constexpr std::uint64_t k_largest_frame = 2 * util::k_chunk_size;

    /// Nothing unless a member may have that name.
    static std::optional<Member> named(std::string_view name);

    bool compressed = false;
    /// The digest of the bytes as stored in the tar.
    std::string stored_sha256{};
    std::uint64_t stored_size = 0;
    /// Where each chunk's frame ends in the stored bytes, if there are several.
    std::vector<std::uint64_t> frame_ends{};

    std::string name() const;
    /// Where a range of the content lies in the stored bytes, at the least.
    util::ByteRange stored_range(util::ByteRange content) const;
    /// False if it can only be decoded from its start.
    bool is_seekable() const {
        return !compressed || !frame_ends.empty() ||
               (size <= util::k_chunk_size && stored_size <= k_largest_frame);
    }
};

/// A static `mirror` for the air-gapped machine, as one member of the tar. It is not part of the snapshot.
struct Program {
    std::string name;
    /// Such as linux-aarch64.
    std::string platform;
    std::string sha256;
    std::uint64_t size = 0;
};

/// A range that the other side lacks of a file that it has salvaged.
struct Piece {
    util::ByteRange range;
    /// Names the member that has those bytes.
    std::string sha256;
};

/// What a delta leaves out, because the other side has it.
struct Base {
    /// The names of the snapshots that the other side had. They are only used in messages.
    util::Strings snapshots;
    /// By SHA-256.
    std::set<std::string> files;
    /// By a repository's position in the snapshot: some of the git objects that it needs.
    std::map<std::size_t, util::Strings> repositories;
    /// Those of `files` that the other side has only in part, and the pieces that complete each, in order.
    std::map<std::string, std::vector<Piece>> partial{};
};

/// What index.json says.
struct Index {
    model::Snapshot snapshot;
    /// For each of the snapshot's repositories, the SHA-256 of its pack; empty if the base has it all.
    util::Strings packs;
    std::vector<Member> members;
    Base base{};
    /// The public key, in DER, that the bundle claims to be signed by. It proves nothing.
    std::string signer{};
    std::vector<Program> programs{};

    bool is_delta() const { return !base.files.empty() || !base.repositories.empty(); }
    bool leaves_out(const model::File& file) const { return base.files.contains(file.sha256); }
    /// True if the base has some or all of the repository at that position.
    bool leaves_out_objects(std::size_t repository) const { return base.repositories.contains(repository); }
    /// 0 if the base has it all.
    std::uint64_t pack_size(std::size_t repository) const;
    /// Of all the members together.
    std::uint64_t stored_size() const;
    /// The URLs that need each member, by its SHA-256.
    std::map<std::string, util::Strings> urls_by_member() const;
};

void serialize(const Index& index, const util::Sink& sink);
std::string serialize(const Index& index);

/// Throws an Error for a newer format, for damage, and for an index that does not account for its members.
Index parse_index(std::string_view text);

} // namespace mirror::bundle
