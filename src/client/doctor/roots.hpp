#pragma once

#include "client.hpp"

// The files of trusted certificates that variables and tools' settings name.

namespace mirror::doctor {

bool system_trusts(const Daemon& daemon);

/// Such as "which is gone". Nothing if the file holds the daemon's authority.
std::optional<std::string> roots_fault(const util::Path& file, const Daemon& daemon);

/// Whether the files that the shell's variables name are there, and hold the daemon's authority.
Findings check_trust_variables(const Client& client);
/// The same for a shell with no daemon, where they need only be there.
Findings check_trust_variables_for_packing(const util::Environment& environment);

} // namespace mirror::doctor
