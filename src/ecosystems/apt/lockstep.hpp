#pragma once

#include "mirror/util/text.hpp"

// Installing libfoo-dev may upgrade libfoo, and with it every installed package that needs libfoo's exact
// version. AptSources::lockstep has just enough of a machine's state for apt to find those.
namespace mirror::ecosystems::apt {

/// From dpkg's status file. Packages of foreign architectures are left out.
util::Strings lockstep_in(std::string_view status, std::string_view architecture);

/// A status file in which those packages are installed.
std::string status_with(const util::Strings& lockstep, std::string_view architecture);

} // namespace mirror::ecosystems::apt
