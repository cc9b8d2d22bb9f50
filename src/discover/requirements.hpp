#pragma once

#include "scanning.hpp"

namespace mirror::discover {

/// Reads pip's requirements files. Each becomes one entry, with the files that it includes.
void read_requirements(Scanning& scanning, const util::Strings& paths);

} // namespace mirror::discover
