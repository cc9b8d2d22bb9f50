#pragma once

#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::shell {

/// Separates the elements of an array, and the fields that an unquoted variable splits into.
constexpr char k_field_break = '\x1f';

/// A word with its variables replaced. It is not split, as in an assignment.
Value expand(const Word& word, Scope& scope);

std::vector<Words> expand_all(const std::vector<Word>& words, Scope& scope);

/// What it takes for a simple command to succeed, which is known only for some forms of `test`.
Condition success_of(const std::vector<Word>& words, Scope& scope, const std::string& place);

/// What it takes for `subject` to match one of the patterns of a `case`.
Condition matching(const Value& subject, const std::vector<Word>& patterns);

} // namespace mirror::scan::shell
