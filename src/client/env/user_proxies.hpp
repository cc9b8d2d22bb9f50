#pragma once

#include "mirror/client/env/setup.hpp"
#include "mirror/util/environment.hpp"

// A proxy in the configuration of pip, conda or git outranks the proxy variables, and what overrides it
// depends on what the user has. That is looked at here, or by the client's shell where the daemon cannot see
// it.

namespace mirror::env {

void override_user_proxies(Setup& setup, const util::Environment& environment);

/// Sh that does the same round `assignments`, which set the setup's variables.
std::string sh_override_user_proxies(const Setup& setup, const std::string& assignments);

} // namespace mirror::env
