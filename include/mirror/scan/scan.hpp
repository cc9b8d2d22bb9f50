#pragma once

#include "mirror/model/manifest.hpp"
#include "mirror/scan/tree.hpp"

#include <variant>

namespace mirror::scan {

/// A download that cannot be worked out from the source alone.
struct Unresolved {
    std::string where; ///< FILE:LINE
    std::string what;
};

using Download = std::variant<model::FileEntry, model::GitEntry>;

struct Lock : model::Entry {
    /// From the top of the tree.
    std::string path;
};

struct Report {
    /// Every entry says where it was found. It is optional unless every build needs it.
    model::Manifest found;
    std::vector<Lock> locks;
    std::vector<Unresolved> unresolved;
};

/// True if `scan` is likely to read the file.
bool is_source(std::string_view path);

/// Finds what a tree's build files download, running none of them. With `globs`, only what is found in the
/// files and folders that match one counts, though others are still read for their definitions.
Report scan_tree(const Tree& tree, const util::Strings& globs = {});

} // namespace mirror::scan
