#pragma once

#include "readers.hpp"

namespace mirror::scan {

/// A file from which a build starts.
struct EntryPoint {
    enum class Kind {
        cmake,
        python_project,
        python,
        shell,
        requirements,
        lock,
        environment,
        submodules,
        unread
    };

    Kind kind;
    std::string path;
    /// Every build starts there, and not just some.
    bool is_sure;
    /// For CMake.
    Definitions definitions{};
};

/// Those of the tree at `root`. If it has none of some kind at its top, and it `may_descend`, it takes the
/// highest ones below.
std::vector<EntryPoint> entry_points(const Sources& sources, const std::string& root, bool may_descend);

/// Follows the build from there, and on into the archives and clones that its scripts fetch.
void follow_build(Context& context, const EntryPoint& start);

} // namespace mirror::scan
