#pragma once

#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::cmake {

using Assignments = std::map<std::string, std::string>;

/// Sets the variables that `assign` gives for each way that the arguments can come out.
void assign_for_each(const Command& command, Scope& scope, const std::vector<Value>& extra,
                     const std::function<Assignments(util::Strings)>& assign);

/// Follows a built-in command that sets variables, and says whether it was one. What such a command sets in a
/// way that is not understood becomes a hole.
bool follow_assignment(const Command& command, Scope& scope);

} // namespace mirror::scan::cmake
