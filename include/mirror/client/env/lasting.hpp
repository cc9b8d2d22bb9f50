#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

util::Strings lasting_tools();

/// A permanent configuration file that points `tool` at the daemon without any variable. Its first line says
/// where to save it. If it contains `k_folder`, it needs the files that `write_trust` puts there.
std::string lasting_configuration(const Setup& setup, std::string_view tool);

} // namespace mirror::env
