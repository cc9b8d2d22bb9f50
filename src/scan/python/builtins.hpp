#pragma once

#include "value.hpp"

// Python's operators, methods and built-in functions. Each gives a hole named `unknown` where it cannot tell
// the result.

namespace mirror::scan::python {

struct Argument {
    /// Empty for a positional one.
    std::string keyword;
    Value value;
    /// The variable that was passed, if it was one.
    std::string variable{};
};

using Arguments = std::vector<Argument>;

/// The item of a named tuple or a data class that has the names of its fields, between spaces.
constexpr const char* k_fields = "_fields";

Value none_value();
Value number_value(std::size_t number);
Value container(Datum::Kind kind, std::vector<Item> items);
/// Null unless `object` is a dict with that key.
const Value* find_item(const Datum& object, std::string_view key);

/// A value as a dict's key. A tuple becomes one text.
Value as_key(const Value& value);

Condition truth_of(const Value& value);
/// ITEM in WHOLE. `unknown` is the test's source text.
Condition is_in(const Value& item, const Value& whole, const std::string& unknown);

Value apply_operator(std::string_view symbol, const Value& left, const Value& right,
                     const std::string& unknown);
Value item_of(const Value& object, const Value& key, const std::string& unknown);
Value slice_of(const Value& object, const Value& from, const Value& to, const std::string& unknown);
Value call_method(const Value& object, std::string_view method, const Arguments& arguments,
                  const std::string& unknown);
/// The list or dict after a method such as append; nullopt if the method does not change it.
std::optional<Value> changed_by_method(const Value& object, std::string_view method,
                                       const Arguments& arguments, const std::string& unknown);
/// `name` is as written, such as "os.path.join".
Value call_builtin(std::string_view name, const Arguments& arguments, const std::string& unknown);

// Strings (strings.cpp).

/// SEPARATOR.join(ITEMS)
Value joined_values(const std::vector<Item>& items, const std::string& separator);
/// TEXT % OPERAND
Value format_with_percent(std::string_view text, const Datum& operand);
/// TEXT.format(ARGUMENTS)
Value format_with_braces(std::string_view text, const Arguments& arguments);
/// `data` is the string and then the arguments, all known. Returns nullopt for an unsupported method.
std::optional<Value> call_text_method(std::string_view method, const std::vector<Datum>& data);

} // namespace mirror::scan::python
