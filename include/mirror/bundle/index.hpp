#pragma once

#include "mirror/snapshot/snapshot.hpp"

namespace mirror::bundle {

constexpr std::uint64_t k_format = 1;
constexpr std::string_view k_index_name = "index.json";

/// A file's bytes or a git pack, as one member of the tar.
struct Member {
    /// Of the content, which is also what names the member.
    std::string sha256;
    std::uint64_t size = 0;
    bool compressed = false;
    /// Of the bytes in the tar.
    std::string stored_sha256;
    std::uint64_t stored_size = 0;

    std::string name() const;
};

/// What index.json says.
struct Index {
    snapshot::Snapshot snapshot;
    /// For each of the snapshot's repositories, the SHA-256 of its pack.
    util::Strings packs;
    std::vector<Member> members;
};

std::string serialize(const Index& index);

/// Throws an Error for a newer format, for damage, and for an index that does not account for its members.
Index parse_index(std::string_view text);

} // namespace mirror::bundle
