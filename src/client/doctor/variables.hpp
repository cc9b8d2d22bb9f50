#pragma once

#include "client.hpp"

namespace mirror::doctor {

/// Whether the proxy variables send every client to the daemon.
Findings check_variables(const Client& client);

/// The same for a shell with no daemon: whether `pack` can use them.
Findings check_variables_for_packing(const util::Environment& environment);

/// Faults in a list such as no_proxy, reported under `check`.
Findings check_exemptions(const std::string& check, const Setting& list, const Daemon& daemon);

} // namespace mirror::doctor
