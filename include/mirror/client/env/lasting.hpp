#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

util::Strings lasting_tools();

/// A configuration file that points `tool` at the daemon with no variable set. Its first line says where it
/// goes. If it names `k_folder`, it needs what `write_trust` puts there.
std::string lasting_configuration(const Setup& setup, std::string_view tool);

} // namespace mirror::env
