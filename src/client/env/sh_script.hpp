#pragma once

#include "mirror/client/env/setup.hpp"

// The parts of the sh set-up, for a script that does more than set a shell up.

namespace mirror::env {

/// One shell word, in which the folder is the value of $_mirror_folder.
std::string sh_word(std::string_view text);

/// Defines `_mirror_fill`, which writes the files into $_mirror_folder, and `_mirror_wrappers COMMAND`, which
/// runs COMMAND FOLDER NAME PROGRAM TEXT for each wrapper. `_mirror_install` is such a command, and writes
/// it. Both write with the mask in $_mirror_umask. With `may_fetch`, Java's trust store comes from the
/// daemon, and so has the public roots too.
std::string sh_functions(const Setup& setup, bool may_fetch);

/// Sets the shell up with those functions, and then removes them. It uses the files in `folder` if the
/// command `is_ready` passes, and otherwise writes its own.
std::string sh_set_up(const Setup& setup, const std::string& folder, std::string_view is_ready);

} // namespace mirror::env
