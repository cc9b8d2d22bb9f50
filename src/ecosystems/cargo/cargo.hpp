#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::cargo {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::cargo
