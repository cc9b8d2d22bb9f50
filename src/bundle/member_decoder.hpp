#pragma once

#include "mirror/bundle/index.hpp"

namespace mirror::bundle {

/// Gives a member's stored bytes to the sink, from start to end.
using StoredBytes = std::function<void(const util::Sink&)>;

/// Decodes a member in one pass, and returns the digests of its content. Throws unless everything is as the
/// index says, but `on_content` may have had wrong bytes by then.
util::ChunkDigests decode_member(const Member& member, const StoredBytes& stored,
                                 const util::Sink& on_content);

inline util::Error mismatch() {
    return util::Error("it does not match its size and SHA-256");
}

} // namespace mirror::bundle
