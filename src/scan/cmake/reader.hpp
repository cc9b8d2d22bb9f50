#pragma once

#include "scanning.hpp"

namespace mirror::scan {

/// Follows CMake from the topmost CMakeLists.txt down, and then each file that was not reached that way.
void read_cmake(Scanning& scanning, util::Strings paths);

} // namespace mirror::scan
