#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <set>

namespace mirror::scan {

/// Larger files are assumed to be generated, and are not read.
constexpr std::uint64_t k_largest_source = 4ULL << 20U;

/// The regular files of a source tree, by their paths from its top.
struct Tree {
    std::set<std::string> paths;
    /// The bytes of one of `paths`. Throws an Error if the file cannot be read.
    std::function<std::string(const std::string&)> read;
    /// The files that are left out of `paths` because of their size.
    std::set<std::string> too_large{};

    /// Links are not followed, so nothing outside the folder is read.
    static Tree of_folder(const util::Path& folder);
};

/// `relative` as seen from `folder`, without dot segments. Both may be empty, for the top.
std::string join_paths(std::string_view folder, std::string_view relative);
std::string folder_of(std::string_view path);

} // namespace mirror::scan
