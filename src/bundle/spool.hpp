#pragma once

#include "mirror/bundle/archive.hpp"

namespace mirror::bundle {

/// Returns `path` if an Archive can read it there. A pipe's bytes are copied to a file in `scratch` instead.
inline util::Path spool_if_piped(const util::Path& path, const util::Path& scratch) {
    if (Archive::can_open(path) || !fs::exists(path) || fs::is_directory(path)) {
        return path;
    }
    auto copy = scratch / ("piped-" + util::random_hex(4) + ".mirror");
    auto file = util::File::create(copy);
    util::File::open(path).copy_to(file.sink());
    return copy;
}

} // namespace mirror::bundle
