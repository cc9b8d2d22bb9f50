#include "mirror/store/partial_files.hpp"

#include "layout.hpp"
#include "mirror/util/jobs.hpp"

namespace mirror::store {

Blob PartialFiles::blob_of(const std::string& sha256, std::uint64_t size) const {
    return {m_layout.partial_files() / sha256, sha256, size, m_layout.partial_files() / (sha256 + ".chunks")};
}

std::optional<std::vector<util::ByteRange>> PartialFiles::gaps_in(const std::string& sha256,
                                                                  std::uint64_t size) const {
    const auto blob = blob_of(sha256, size);
    util::ChunkDigests digests = {sha256, size};
    if (blob_damage(blob, Check::size) || !load_chunk_digests(blob.digests_file, digests)) {
        return std::nullopt;
    }
    const auto file = util::FileSlice::open(blob.path);
    std::vector<util::ByteRange> gaps;
    util::map_in_order(
        util::chunk_count(size),
        [&](std::uint64_t chunk) {
            return digests.matches(chunk, file.part(chunk * util::k_chunk_size, util::k_chunk_size).read());
        },
        [&](std::uint64_t chunk, bool is_intact) {
            if (!is_intact) {
                util::append_range(gaps, digests.range_of(chunk));
            }
        });
    return gaps;
}

util::FileLock PartialFiles::lock() const {
    const auto file = m_layout.root() / "partial.lock";
    auto lock = util::FileLock::acquire(file, util::FileLock::Mode::exclusive);
    m_layout.give_to_owner(file);
    return lock;
}

util::File PartialFiles::open_to_write(const std::string& sha256, std::uint64_t size) const {
    const auto path = blob_of(sha256, size).path;
    m_layout.make_folder(path.parent_path());
    chmod(path.c_str(), 0600); // An import may have died just after sealing it.
    auto file = util::File::open(path, O_RDWR | O_CREAT);
    m_layout.give_to_owner(path);
    return file;
}

void PartialFiles::keep(const util::ChunkDigests& digests) const {
    const auto blob = blob_of(digests.sha256, digests.size);
    save_chunk_digests(blob.digests_file, digests);
    for (const auto& path : {blob.path, blob.digests_file, m_layout.partial_files()}) {
        util::sync_path(path);
    }
}

} // namespace mirror::store
