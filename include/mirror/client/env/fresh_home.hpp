#pragma once

#include "mirror/util/environment.hpp"

namespace mirror::env {

/// Sets HOME to `home`, and clears the variables that could point a program at a warm cache. The store and
/// installed toolchains stay reachable.
util::Environment with_fresh_home(util::Environment environment, const util::Path& home);

} // namespace mirror::env
