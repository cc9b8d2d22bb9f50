#pragma once

#include "mirror/ecosystems/profile.hpp"

namespace mirror::env {

/// Asks this machine's programs what it has. Its apt sources lose any logins, since a profile travels.
ecosystems::Profile describe_this_machine();

} // namespace mirror::env
