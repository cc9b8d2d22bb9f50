#pragma once

#include "mirror/client/env/setup.hpp"
#include "mirror/util/environment.hpp"

namespace mirror::env {

/// Adapts the setup to one user: it overrides the proxies in their configuration files, and drops the
/// wrappers of programs that they lack.
Setup fit_to_user(Setup setup, const util::Environment& environment);

/// `environment` with the setup's variables, and its wrappers first on PATH.
util::Environment apply(const Setup& setup, const util::Path& folder, util::Environment environment);

} // namespace mirror::env
