#pragma once

#include "mirror/util/text.hpp"

namespace mirror::tool {

/// Parses the words after the program's name, runs the command, reports any failure, and returns the exit
/// status.
int run_command_line(util::Strings words);

} // namespace mirror::tool
