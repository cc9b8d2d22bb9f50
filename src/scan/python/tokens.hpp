#pragma once

#include "mirror/util/text.hpp"

namespace mirror::scan::python {

struct Token {
    enum class Kind { name, number, string, format_string, symbol };

    Kind kind;
    /// Of a string, its content.
    std::string text;
    int line;

    bool is_string() const { return kind == Kind::string || kind == Kind::format_string; }
    bool is(std::string_view word) const { return !is_string() && text == word; }
    /// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
    int bracket_step() const;
};

/// A logical line, which brackets and backslashes may spread over several. Never empty.
struct Line {
    std::size_t indent;
    std::vector<Token> tokens;
};

std::vector<Line> tokenize(std::string_view text, int first_line = 1);

} // namespace mirror::scan::python
