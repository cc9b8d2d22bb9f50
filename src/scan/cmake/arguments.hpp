#pragma once

#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::cmake {

/// An argument with its variables and escapes replaced.
Value expand(const Argument& argument, const Scope& scope);

/// `extra` values become further words at the end, each whole.
std::vector<Words> expand_all(const std::vector<Argument>& arguments, const Scope& scope,
                              const std::vector<Value>& extra = {});

/// The elements of a CMake list, without the empty ones.
util::Strings elements_of(std::string_view list);

} // namespace mirror::scan::cmake
