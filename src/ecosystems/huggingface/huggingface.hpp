#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::huggingface {

extern const Ecosystem k_ecosystem;

} // namespace mirror::ecosystems::huggingface
