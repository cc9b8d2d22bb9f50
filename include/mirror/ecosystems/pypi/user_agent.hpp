#pragma once

#include "mirror/ecosystems/pypi/target.hpp"

namespace mirror::ecosystems::pypi {

/// The machine that pip or uv describes in its User-Agent. What it leaves unsaid, or manifests have no name
/// for, is empty.
Target target_of_client(std::string_view user_agent);

} // namespace mirror::ecosystems::pypi
