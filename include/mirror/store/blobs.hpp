#pragma once

#include "mirror/store/content.hpp"

namespace mirror::store {

/// A file that holds one body, and what it should hold.
struct Blob {
    util::Path path;
    std::string sha256;
    std::uint64_t size;
    /// Where its chunk digests are kept, if anywhere.
    util::Path digests_file{};
    /// As ChunkDigests::states, if they are at hand.
    std::string chunk_states{};
};

/// A body that has just been downloaded.
struct NewBody {
    /// In a Scratch folder.
    std::string path;
    /// Set if it has yet to be written there.
    std::shared_ptr<const std::string> unwritten{};

    util::FileSlice open() const {
        return unwritten ? util::FileSlice::in_memory(unwritten) : util::FileSlice::open(path);
    }
};

/// Opens blobs, and remembers which it has verified. Safe to use from several threads.
class BlobOpener {
public:
    /// As ContentSource::open.
    Content open(const Blob& blob, Check check);
    /// For a file that was hashed as it was written.
    Stamp mark_verified(const Blob& blob);

private:
    Content open_and_verify(const Blob& blob, Check check);

    CheckMemory m_memory;
};

/// Calls `open`. If that throws an Error whose cause is `damaged`, returns the message.
std::optional<std::string> damage_found_by(const std::function<void()>& open);
/// What is wrong with a blob; nothing if it is fine.
std::optional<std::string> blob_damage(const Blob& blob, Check check);

/// Where a repair keeps a damaged file.
inline util::Path damaged_path(util::Path path) {
    return path += ".damaged";
}

/// Makes a verified file read-only.
void seal_blob(const util::Path& file);

} // namespace mirror::store
