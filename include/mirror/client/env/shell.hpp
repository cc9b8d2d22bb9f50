#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// POSIX sh that sets the variables, for files that are in `folder` already.
std::string sh_exports(const Setup& setup, const std::string& folder);

/// POSIX sh that writes the files and sets the variables, with no program but curl.
std::string sh_bootstrap(const Setup& setup);

/// As `sh_exports`, for fish.
std::string fish_exports(const Setup& setup, const std::string& folder);

/// PowerShell, for any system, that writes the files and sets the variables. It fetches nothing.
std::string powershell_bootstrap(const Setup& setup);

/// A Windows batch file that writes the files and sets the variables. It fetches nothing.
std::string cmd_bootstrap(const Setup& setup);

} // namespace mirror::env
