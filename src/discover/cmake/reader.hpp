#pragma once

#include "scanning.hpp"

namespace mirror::discover {

/// Follows CMake from the topmost CMakeLists.txt down, and then each file that was not reached that way.
void read_cmake(Scanning& scanning, util::Strings paths);

} // namespace mirror::discover
