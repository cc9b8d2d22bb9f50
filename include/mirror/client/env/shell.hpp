#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// POSIX sh that writes the files and sets the variables. It uses curl if there is one.
std::string sh_bootstrap(const Setup& setup);

/// POSIX sh that sets the variables, for files that are in `folder` already. Where they are not, as on
/// another machine, it writes them anew. It fetches nothing.
std::string sh_exports(const Setup& setup, const std::string& folder);

/// As `sh_exports`, for fish. Where the files are not there, it runs `mirror env` again.
std::string fish_exports(const Setup& setup, const std::string& folder);

/// PowerShell, for any system, that writes the files and sets the variables. It fetches nothing.
std::string powershell_bootstrap(const Setup& setup);

/// A Windows batch file that writes the files and sets the variables. It fetches nothing.
std::string cmd_bootstrap(const Setup& setup);

} // namespace mirror::env
