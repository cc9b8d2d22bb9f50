#pragma once

#include "scanning.hpp"

namespace mirror::scan {

/// Reads sh and bash scripts for wget, curl and git clone, and for the checksums and checkouts that follow
/// them.
void read_shell(Scanning& scanning, const util::Strings& paths);

/// Reads a script that stands as a string in another language.
void read_shell_text(Scanning& scanning, const Site& site, const std::string& script);
/// Reads a program and its arguments that another language runs.
void read_command_line(Scanning& scanning, const Site& site, const util::Strings& words);

} // namespace mirror::scan
