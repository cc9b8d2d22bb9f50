#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::maven {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::maven
