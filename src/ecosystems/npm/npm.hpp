#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::npm {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::npm
