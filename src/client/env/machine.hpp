#pragma once

#include "mirror/client/env/setup.hpp"

// Permanent configuration for all the users of a machine. None of it names a file in anyone's home.

namespace mirror::env {

std::string for_apt(const Setup& setup);

/// A drop-in for a service's unit.
std::string for_systemd(const Setup& setup);

/// A script for /etc/profile.d. When root runs it with "install" or "remove", it changes the rest of the
/// machine.
std::string for_system(const Setup& setup);

} // namespace mirror::env
