#pragma once

#include "mirror/util/file.hpp"

#include <vector>

namespace mirror::git {

/// A pack file and its index.
struct Pack {
    /// The header is "PACK", the version and the count, four big-endian bytes each.
    static constexpr std::size_t k_count_offset = 8;
    static constexpr std::size_t k_header_size = 12;
    static constexpr std::size_t k_checksum_size = 20;

    util::Path file;

    util::Path index() const { return util::Path(file).replace_extension(".idx"); }
    std::uint64_t object_count() const;
    /// The one that the file ends with.
    std::string checksum() const;
    /// Whether its index lists the object.
    bool holds(std::string_view id) const;
    /// Reads both files in full, and verifies their trailing checksums.
    bool is_sound() const;
    /// Nothing if it cannot be read. Only a shortage, as of descriptors, throws.
    std::optional<bool> try_is_sound() const;
};

/// The packs in an object folder. A .pack without its .idx is skipped.
std::vector<Pack> packs_in(const util::Path& objects);

std::uint64_t objects_in(const std::vector<Pack>& packs);

} // namespace mirror::git
