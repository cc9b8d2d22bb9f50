#pragma once

#include "file_getter.hpp"

namespace mirror::pack {

/// The wheels and source distributions that the entries need.
std::vector<WantedFile> find_packages(Context& context, const std::vector<model::PipEntry>& entries);

} // namespace mirror::pack
