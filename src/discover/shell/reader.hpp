#pragma once

#include "scanning.hpp"

namespace mirror::discover {

/// Reads sh and bash scripts for wget, curl and git clone, and for the checksums and checkouts that follow
/// them.
void read_shell(Scanning& scanning, const util::Strings& paths);

} // namespace mirror::discover
