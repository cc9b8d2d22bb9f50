#pragma once

#include "mirror/util/file.hpp"

#include <vector>

namespace mirror::git {

/// A pack file and its index.
struct Pack {
    util::Path file;

    util::Path index() const;
    std::uint64_t object_count() const;
    /// Reads both files whole, and checks the checksums that end them.
    bool is_sound() const;
};

/// The packs in an object folder. A file without its partner is not one.
std::vector<Pack> packs_in(const util::Path& objects);

} // namespace mirror::git
