#pragma once

#include "mirror/util/atomic_file.hpp"
#include "mirror/util/error.hpp"

namespace mirror::tool {

/// Throws a usage Error if `thing` would go to standard output, which --json needs for itself.
inline void require_room_for_json(const std::string& thing, const util::Path& output) {
    if (util::is_standard_output(output)) {
        throw util::Error("--json and the " + thing + " cannot both go to standard output",
                          "Give -o a file, or leave out --json.", util::Error::Kind::usage);
    }
}

} // namespace mirror::tool
