#pragma once

#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/util/file.hpp"

namespace mirror::pypi {

/// Describes the file at `content` if it is a Python package. A wheel is known by its name; a source
/// distribution must also hold a PKG-INFO, since any tarball may be called NAME-1.0.tar.gz.
std::optional<Distribution> identify(const std::string& filename, const util::Path& content);

} // namespace mirror::pypi
