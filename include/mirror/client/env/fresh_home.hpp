#pragma once

#include "mirror/util/environment.hpp"

namespace mirror::env {

/// `environment` with `home` as its home folder, and nothing that leads back to a warm cache. The store and
/// installed toolchains are still found.
util::Environment with_fresh_home(util::Environment environment, const util::Path& home);

} // namespace mirror::env
