#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::pypi {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::pypi
