#pragma once

#include "builtins.hpp"

// Python's ways of building strings and taking them apart.

namespace mirror::scan::python {

/// SEPARATOR.join(ITEMS)
Value joined_values(const std::vector<Item>& items, const std::string& separator);
/// TEXT % OPERAND
Value format_with_percent(std::string_view text, const Datum& operand);
/// TEXT.format(ARGUMENTS)
Value format_with_braces(std::string_view text, const Arguments& arguments);
/// `data` is the string, then the arguments, all of them known. Nothing for a method that is not followed.
std::optional<Value> call_text_method(std::string_view method, const std::vector<Datum>& data);

} // namespace mirror::scan::python
