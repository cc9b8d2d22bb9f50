#pragma once

#include "expression.hpp"

namespace mirror::scan::python {

struct Statement {
    enum class Kind {
        assignment, ///< The last expression goes to all the others, of which there may be none.
        test,       ///< `if`.
        loop,     ///< For expression 0 in expression 1. A `while` or an `except` is one over who knows what.
        block,    ///< `with`, `try` and the like.
        function, ///< The expressions are its parameters, as keywords with any default as their part.
        type,     ///< A class. The expressions are its bases.
        import,   ///< From the module `name`. Each expression is a keyword: the new name, and the old as its
                  ///< part.
        leave,    ///< `return` with its expression, or `raise` with none.
        leave_loop,
        next_round,
    };

    Kind kind;
    int line;
    std::string name{};
    std::vector<Expression> expressions{};
    std::vector<Statement> body{};
    std::vector<Statement> otherwise{};
    /// Of a function: a string in it has a URL, or a name speaks of URLs or downloads.
    bool mentions_url = false;
};

using Statements = std::vector<Statement>;

bool mentions_url(std::span<const Line> lines);

/// Reads Python 2 and 3, and Starlark. What is not understood is passed over.
Statements parse(std::span<const Line> lines);

} // namespace mirror::scan::python
