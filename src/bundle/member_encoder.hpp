#pragma once

#include "mirror/bundle/index.hpp"

// The index comes first and gives every member's size and digest. So a member is compressed twice, once to
// measure it and once to write it, which needs no room on any disk.

namespace mirror::bundle {

/// Reads and checks one chunk of a member's content. Several threads call it at once.
using ReadChunk = std::function<std::string(std::uint64_t)>;
/// Gets the size of each chunk as it is done.
using OnChunk = std::function<void(std::uint64_t)>;

/// A member that is stored as it is.
Member plain_member(util::ChunkDigests digests);

/// False for content so small that compressing it could not save enough.
bool is_worth_measuring(std::uint64_t size);

/// Makes a plain member a compressed one, if that saves enough. Returns the zstd level to write it with.
int choose_encoding(Member& member, const ReadChunk& read, const OnChunk& on_chunk);

/// Passes the member's stored bytes to `sink`.
void encode_member(const Member& member, int level, const ReadChunk& read, const util::Sink& sink);

} // namespace mirror::bundle
