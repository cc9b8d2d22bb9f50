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
    Content open_unless_wrong(const Blob& blob, Check check);
    bool is_verified(const util::Path& path, const std::string& version);
    void remember(const util::Path& path, const std::string& version);

    std::mutex m_mutex;
    std::map<std::string, std::string> m_verified_versions;
};

/// The message of an Error of damage that `open` throws; nothing if it throws none.
std::optional<std::string> damage_found_by(const std::function<void()>& open);
/// What is wrong with a blob; nothing if it is fine.
std::optional<std::string> blob_damage(const Blob& blob, Check check);

/// Where a repair keeps a damaged file.
inline util::Path aside_of(util::Path path) {
    return path += ".damaged";
}

/// Makes a verified file read-only, and dates it so that any later write to it shows.
void seal_blob(const util::Path& file);

} // namespace mirror::store
