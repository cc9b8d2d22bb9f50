#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::conda {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::conda
