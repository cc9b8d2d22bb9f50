#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// The files of which a salvage got only some chunks. Each has its full size, with holes for the rest.
class PartialFiles {
public:
    explicit PartialFiles(const Store& store) : m_layout(store.layout) {}

    /// Where the file is, or would be.
    Blob blob_of(const std::string& sha256, std::uint64_t size) const;
    /// Reads the file, and returns the ranges that it lacks. Nothing if there is no such file.
    std::optional<std::vector<util::ByteRange>> gaps_in(const std::string& sha256, std::uint64_t size) const;

    /// Hold it to change any of the files, and until the Insertion that takes one has committed.
    util::FileLock lock() const;
    /// Makes the file if it is missing.
    util::File open_to_write(const std::string& sha256, std::uint64_t size) const;
    /// Makes a file durable that is still incomplete.
    void keep(const util::ChunkDigests& digests) const;

private:
    const Layout& m_layout;
};

} // namespace mirror::store
