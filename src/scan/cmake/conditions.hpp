#pragma once

#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::cmake {

/// What the arguments of an `if` test.
Condition condition_of(const Command& command, Scope& scope);

} // namespace mirror::scan::cmake
