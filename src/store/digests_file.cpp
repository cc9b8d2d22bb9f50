#include "mirror/store/checked.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"

#include <unistd.h>

// The file that keeps a content's chunk digests, as docs/formats.md specifies.

namespace mirror::store {
namespace {

std::string digests_checksum(const util::ChunkDigests& digests) {
    return util::sha256_hex(digests.sha256 + digests.states);
}

} // namespace

std::string encode_chunk_digests(const util::ChunkDigests& digests) {
    return digests_checksum(digests) + digests.states;
}

bool load_chunk_digests(const util::Path& file, util::ChunkDigests& digests) {
    return digests.is_complete() || decode_chunk_digests(util::try_read_file(file).value_or(""), digests);
}

bool decode_chunk_digests(std::string_view encoded, util::ChunkDigests& digests) {
    const auto checksum = encoded.substr(0, util::digest_length("sha256"));
    util::ChunkDigests found = {digests.sha256, digests.size, std::string(encoded.substr(checksum.size()))};
    if (found.is_complete() && checksum == digests_checksum(found)) {
        digests = std::move(found);
    }
    return digests.is_complete();
}

void save_chunk_digests(const util::Path& file, const util::ChunkDigests& digests) {
    if (digests.states.empty() || file.empty()) {
        return;
    }
    const auto folder = file.parent_path();
    // Root may be working in a service's store, whose owner must be able to delete these.
    const auto share_owner = [](const util::Path& path) {
        struct stat parent {};
        return geteuid() == 0 && stat(path.parent_path().c_str(), &parent) == 0 &&
               lchown(path.c_str(), parent.st_uid, parent.st_gid) == 0;
    };
    if (mkdir(folder.c_str(), 0700) == 0) {
        share_owner(folder);
    }
    try {
        util::File::open(file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600)
            .write(encode_chunk_digests(digests));
        share_owner(file);
    } catch (const util::Error&) {
        unlink(file.c_str());
    }
}

} // namespace mirror::store
