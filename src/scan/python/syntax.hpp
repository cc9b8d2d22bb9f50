#pragma once

#include "mirror/util/text.hpp"

#include <span>

// The syntax of Python and Starlark. expression.cpp parses expressions, and syntax.cpp does the rest.

namespace mirror::scan::python {

struct Token {
    enum class Kind { name, number, string, format_string, symbol };

    Kind kind;
    /// For a string, its content without the quotes.
    std::string text;
    int line;

    bool is_string() const { return kind == Kind::string || kind == Kind::format_string; }
    bool is(std::string_view word) const { return !is_string() && text == word; }
};

/// A logical line, which brackets and backslashes may spread over several. Never empty.
struct Line {
    std::size_t indent;
    std::vector<Token> tokens;
};

std::vector<Line> tokenize(std::string_view text, int first_line = 1);

struct Expression {
    enum class Kind {
        other,     ///< Only the calls in its parts matter.
        malformed, ///< Cannot be parsed, but looks like a call with a URL.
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
        lambda,        ///< Part 0 is its result. The others are keywords, as for a function.
    };

    Expression(Kind own_kind, std::string own_text, int at, std::vector<Expression> own_parts = {});

    /// Roughly the source text. It is the name of the hole if the value is unknown.
    std::string str() const;

    Kind kind;
    std::string text;
    int line;
    int height = 1;
    std::vector<Expression> parts;
};

using Tokens = std::span<const Token>;

/// Expressions separated by commas form a list. Tokens that cannot be parsed give the kind `other` or
/// `malformed`.
Expression parse_expression(Tokens tokens);

struct Statement {
    enum class Kind {
        assignment, ///< Of the last expression to the others, if any. `name` is an annotated one.
        test,       ///< `if`.
        loop,       ///< For expression 0 in expression 1. `while` and `except` loop over an unknown value.
        block,      ///< `with`, `try` and the like.
        function,   ///< Each expression is a keyword: a parameter, with any default as its part.
        type,       ///< A class. The expressions are its bases.
        import,     ///< From module `name`. Each expression is a keyword: the new name, with the old as part.
        jump, ///< `name` is `break`, `continue` or `return`. A `raise` is a `return` with no expression.
    };

    Kind kind;
    int line;
    std::string name{};
    std::vector<Expression> expressions{};
    std::vector<Statement> body{};
    std::vector<Statement> otherwise{};
    /// For a function: whether it contains a URL, or a name with "url" or "download" in it.
    bool mentions_url = false;
    bool is_property = false;
    /// For a function: the names that it calls, and "import" if it does that.
    util::Strings calls{};
};

using Statements = std::vector<Statement>;

bool mentions_url(std::span<const Line> lines);

/// The names that any function declares `global`.
util::Strings global_names(std::span<const Line> lines);

/// Reads Python 2 and 3, and Starlark. What is not understood is skipped.
Statements parse(std::span<const Line> lines);

} // namespace mirror::scan::python
