#pragma once

#include "scope.hpp"
#include "syntax.hpp"

// The values that a function's parameters and a loop's variable take.

namespace mirror::scan::cmake {

/// The named parameters, ARGN and the rest, for a call with these arguments.
Scope::Variables parameters_for(const Command& definition, const std::vector<Words>& ways);
/// The same, for a function that is read without a caller.
Scope::Variables unknown_parameters(const Command& definition);

/// What the words after a `foreach` variable count through.
util::Strings rounds_of(util::Strings words, const Scope& scope);

} // namespace mirror::scan::cmake
