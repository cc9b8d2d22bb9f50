#include "tokens.hpp"

#include "cursor.hpp"

namespace mirror::scan::python {
namespace {

Token take_string(Cursor& cursor, const std::string& prefix) {
    Token token = {
        util::contains(prefix, "f") ? Token::Kind::format_string : Token::Kind::string, {}, cursor.line()};
    const bool is_long = cursor.peek(1) == cursor.peek() && cursor.peek(2) == cursor.peek();
    const auto quote = cursor.take(is_long ? 3 : 1);
    while (!cursor.at_end() && !cursor.skip(quote) && (is_long || cursor.peek() != '\n')) {
        if (cursor.peek() != '\\' || util::contains(prefix, "r")) {
            token.text += cursor.take(cursor.peek() == '\\' ? 2 : 1);
        } else if (cursor.skip("\\n")) {
            token.text += '\n';
        } else if (!cursor.skip("\\\n")) {
            const auto escape = cursor.take(2);
            token.text += escape.substr(escape.find_first_of("\\'\"", 1) == 1 ? 1 : 0);
        }
    }
    return token;
}

Token take_token(Cursor& cursor) {
    const int line = cursor.line();
    if (util::is_digit(cursor.peek())) {
        return {Token::Kind::number, std::string(cursor.take_word("._")), line};
    }
    const std::string word(cursor.take_word());
    if (cursor.sees_any("'\"") && word.size() <= 2 &&
        word.find_first_not_of("rRbBuUfF") == std::string::npos) {
        return take_string(cursor, util::to_lower(word));
    }
    if (!word.empty()) {
        return {Token::Kind::name, word, line};
    }
    for (const auto* symbol : {"**", "//", "->", "<<", ">>"}) {
        if (cursor.skip(symbol)) {
            return {Token::Kind::symbol, symbol, line};
        }
    }
    const bool is_pair = cursor.peek(1) == '=' && cursor.sees_any("=!<>+-*/%&|^:");
    return {Token::Kind::symbol, std::string(cursor.take(is_pair ? 2 : 1)), line};
}

} // namespace

int Token::bracket_step() const {
    if (is("(") || is("[") || is("{")) {
        return 1;
    }
    return is(")") || is("]") || is("}") ? -1 : 0;
}

std::vector<Line> tokenize(std::string_view text, int first_line) {
    std::vector<Line> lines;
    for (Cursor cursor(text, first_line); !cursor.at_end();) {
        Line line = {util::replace_all(cursor.take_any(" \t"), "\t", "        ").size(), {}};
        for (int open = 0; !cursor.at_end() && (open > 0 || !cursor.skip("\n"));) {
            if (cursor.peek() == '#') {
                cursor.take_until("\n");
            } else if (cursor.sees_any(" \t\r\n\f")) {
                cursor.take();
            } else if (!cursor.skip("\\\n")) {
                open += line.tokens.emplace_back(take_token(cursor)).bracket_step();
            }
        }
        if (!line.tokens.empty()) {
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

} // namespace mirror::scan::python
