#pragma once

#include "file_getter.hpp"

namespace mirror::sync {

/// The wheels and source distributions that the entries need.
std::vector<WantedFile> find_packages(Context& context, const std::vector<manifest::PipEntry>& entries);

} // namespace mirror::sync
