#pragma once

#include "tokens.hpp"

#include <span>

namespace mirror::scan::python {

struct Expression {
    enum class Kind {
        other,     ///< Of no interest but for what its parts call.
        malformed, ///< No expression, though it has a call with a URL.
        name,
        string,
        number,
        format_string, ///< Its parts are to be joined.
        list,          ///< Also a tuple or a set.
        dict,          ///< Keys and values in turn.
        attribute,     ///< `text` of part 0.
        index,
        slice,   ///< Of part 0, from part 1 to part 2.
        call,    ///< Part 0, with the others as arguments.
        keyword, ///< An argument or a parameter named `text`, which may also be "*" or "**".
        binary,  ///< `text` is the operator.
        negation,
        conditional,   ///< Part 0 if part 1, else part 2.
        comprehension, ///< Part 0 for part 1 in part 2, if all the others.
    };

    Expression(Kind own_kind, std::string own_text, int at, std::vector<Expression> own_parts = {});

    /// Roughly as it was written. It names the hole that stands for its value.
    std::string str() const;

    Kind kind;
    std::string text;
    int line;
    int height = 1;
    std::vector<Expression> parts;
};

using Tokens = std::span<const Token>;

/// Several with commas between them are a list. Tokens that are no expression give one of the kind `other` or
/// `malformed`.
Expression parse_expression(Tokens tokens);

/// Where `symbol` first stands outside any brackets; the size if it does not.
std::size_t find_outside_brackets(Tokens tokens, std::string_view symbol);

} // namespace mirror::scan::python
