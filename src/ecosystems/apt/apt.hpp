#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::apt {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::apt
