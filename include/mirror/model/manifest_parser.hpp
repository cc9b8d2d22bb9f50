#pragma once

#include "mirror/model/manifest.hpp"

namespace mirror::model {

/// One manifest file, before its includes are followed.
struct ParsedManifest {
    Manifest manifest;
    util::Strings includes;
    std::string includes_where; ///< FILE:LINE
    bool anonymous = false;
};

/// `file` starts each error message, gives the default name, and anchors each `path`.
ParsedManifest parse_manifest(std::string_view bytes, const util::Path& file);

} // namespace mirror::model
