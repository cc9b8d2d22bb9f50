#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::rpm {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::rpm
