#pragma once

#include "mirror/manifest/manifest.hpp"

namespace mirror::manifest {

/// One manifest file, before its includes are followed.
struct Parsed {
    Manifest manifest;
    util::Strings includes;
    std::string includes_where; ///< FILE:LINE
    bool anonymous = false;
};

/// `file` starts each error message, gives the default name, and anchors each `path`.
Parsed parse(std::string_view bytes, const util::Path& file);

} // namespace mirror::manifest
