#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/store/layout.hpp"
#include "mirror/util/error.hpp"

#include <mutex>

namespace mirror::store {

enum class Depth {
    shallow, ///< Trust content that is there and has the right size.
    deep,    ///< Read every byte.
};

/// A stored file, and what it should hold.
struct Blob {
    util::Path path;
    std::string sha256;
    std::uint64_t size;
};

inline Blob blob_of(const Layout& layout, const model::File& file) {
    return {layout.blob(file.sha256), file.sha256, file.size};
}

/// What is wrong with the stored bytes; nothing if they are fine.
std::optional<std::string> blob_damage(const Blob& blob, Depth depth);

/// Where a repair keeps a damaged file.
inline util::Path aside_of(util::Path path) {
    return path += ".damaged";
}

/// Throws an Error that names the URL and the remedy, unless the stored bytes are fine.
void require_sound(const Blob& blob, std::string_view url, Depth depth);
util::Error damaged(std::string_view url, std::string_view damage);

/// Makes a verified file read-only, and dates it so that any later write to it shows.
void seal_blob(const util::Path& file);

/// Opens stored files for serving. Safe to use from several threads.
class BlobOpener {
public:
    /// Throws unless the bytes are right. They are hashed when first opened and after any change, except for
    /// a file over 256 MiB that is still sealed, for which a client would not wait.
    util::File open(const Blob& blob, std::string_view url);
    /// For a file that was hashed as it was written.
    void mark_verified(const util::Path& path);

private:
    bool is_known_good(const util::Path& path, const std::string& version);
    void remember_good(const util::Path& path, const std::string& version);

    std::mutex m_mutex;
    std::map<std::string, std::string> m_good_versions;
};

} // namespace mirror::store
