#pragma once

#include "mirror/store/content.hpp"

#include <mutex>

namespace mirror::store {

/// A file that holds one body, and what it should hold.
struct Blob {
    util::Path path;
    std::string sha256;
    std::uint64_t size;
};

/// Opens blobs, and remembers which it has verified. Safe to use from several threads.
class BlobOpener {
public:
    /// As ContentSource::open.
    Content open(const Blob& blob, Check check);
    /// For a file that was hashed as it was written.
    void mark_verified(const util::Path& path);

private:
    Content open_and_verify(const Blob& blob, Check check);
    bool is_verified(const util::Path& path, const std::string& version);
    void remember(const util::Path& path, const std::string& version);

    std::mutex m_mutex;
    std::map<std::string, std::string> m_verified_versions;
};

/// Calls `open`. If that throws an Error whose cause is `damaged`, returns the message.
std::optional<std::string> damage_found_by(const std::function<void()>& open);
/// What is wrong with a blob; nothing if it is fine.
std::optional<std::string> blob_damage(const Blob& blob, Check check);

/// Where a repair keeps a damaged file.
inline util::Path damaged_path(util::Path path) {
    return path += ".damaged";
}

/// Makes a verified file read-only, and backdates it so that any later write shows in its time.
void seal_blob(const util::Path& file);

} // namespace mirror::store
