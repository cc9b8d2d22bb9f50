#pragma once

#include "settings.hpp"

namespace mirror::daemon {

/// The values of the flags that were given, by name.
using Flags = std::map<std::string, util::Strings>;

/// Reads the configuration file, if there is one, and lets each flag replace its key. An Error about the file
/// starts with FILE:LINE.
Settings read_settings(const util::Path& file, const Flags& flags);

} // namespace mirror::daemon
