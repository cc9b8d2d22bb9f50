#pragma once

#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/util/file.hpp"

namespace mirror::ecosystems::pypi {

/// Describes the file if it is a Python package. A wheel is known by its name; a source
/// distribution must also hold a PKG-INFO, since any tarball may be called NAME-1.0.tar.gz.
std::optional<model::Package> identify(const std::string& filename, const util::FileSlice& content);

} // namespace mirror::ecosystems::pypi
