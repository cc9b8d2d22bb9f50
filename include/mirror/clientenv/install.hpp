#pragma once

#include "mirror/clientenv/setup.hpp"
#include "mirror/util/environment.hpp"

namespace mirror::clientenv {

/// Writes the setup's files and Java's trust store into `folder`.
void write_files(const Setup& setup, const util::Path& folder, const util::Environment& environment);

/// `environment` with the setup's variables.
util::Environment apply(const Setup& setup, const util::Path& folder, util::Environment environment);

} // namespace mirror::clientenv
