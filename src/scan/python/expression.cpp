#include "expression.hpp"

#include "scanning.hpp"

#include <array>

namespace mirror::scan::python {
namespace {

using Parts = std::vector<Expression>;

/// Braces would copy each part.
template <typename... Items>
Parts parts_of(Items... items) {
    Parts parts;
    (parts.push_back(std::move(items)), ...);
    return parts;
}

/// 0 for a token that is no binary operator.
int precedence_of(const Token& token) {
    constexpr std::array k_levels = {" or ",          " and ", " == != < > <= >= in not is ",
                                     " | ^ & << >> ", " + - ", " * / // % @ ** "};
    const auto* level = std::find_if(k_levels.begin(), k_levels.end(), [&](const char* operators) {
        return !token.is_string() && util::contains(operators, ' ' + token.text + ' ');
    });
    return level == k_levels.end() ? 0 : static_cast<int>(level - k_levels.begin()) + 1;
}

std::string positive_form(const Token& token) {
    if (token.is("!=") || token.is("is")) {
        return "==";
    }
    return token.is("not") ? "in" : token.text;
}

constexpr int k_comparison = 3;

class Parser {
public:
    Parser(Tokens tokens, int depth)
        : m_rest(tokens), m_line(tokens.empty() ? 0 : tokens[0].line), m_depth(depth) {}

    Expression whole() {
        auto result = sequence({});
        require(m_rest.empty());
        return result;
    }

private:
    bool sees(std::string_view word) const {
        return word.empty() ? m_rest.empty() : !m_rest.empty() && m_rest[0].is(word);
    }
    bool skip(std::string_view word) { return sees(word) && (word.empty() || take().is(word)); }

    const Token& take() {
        require(!m_rest.empty());
        const auto& token = m_rest[0];
        m_rest = m_rest.subspan(1);
        m_line = token.line;
        return token;
    }

    void require(bool expected) const {
        if (!expected) {
            throw Unreadable("it is not an expression", m_line);
        }
    }

    /// Up to and with `closing`, which is empty for the end. One item with no comma stands for itself.
    Expression sequence(std::string_view closing) {
        const int line = m_line;
        Parts items;
        bool has_comma = false;
        while (!skip(closing)) {
            items.push_back(item());
            const bool more = skip(",");
            has_comma |= more;
            require(more || sees(closing));
        }
        const bool stands_alone = items.size() == 1 && !has_comma &&
                                  (closing != "]" || items[0].kind == Expression::Kind::comprehension);
        return stands_alone ? std::move(items[0])
                            : Expression(Expression::Kind::list, {}, line, std::move(items));
    }

    Expression item() {
        if (sees("*") || sees("**")) {
            const auto stars = take().text;
            return {Expression::Kind::keyword, stars, m_line, parts_of(expression())};
        }
        return with_loops(expression());
    }

    Expression with_loops(Expression element) {
        const Nesting nesting(m_depth, m_line);
        if (!skip("for")) {
            return element;
        }
        Parts targets;
        do {
            targets.push_back(binary(k_comparison + 1));
        } while (skip(","));
        auto target = targets.size() == 1
                          ? std::move(targets[0])
                          : Expression(Expression::Kind::list, {}, m_line, std::move(targets));
        require(skip("in"));
        auto parts = parts_of(std::move(target), binary(1));
        while (skip("if")) {
            parts.push_back(binary(1));
        }
        parts.insert(parts.begin(), with_loops(std::move(element)));
        return {Expression::Kind::comprehension, {}, m_line, std::move(parts)};
    }

    Expression expression() {
        const Nesting nesting(m_depth, m_line);
        if (skip("lambda")) {
            while (!take().is(":")) {
            }
            expression();
            return {Expression::Kind::other, "lambda", m_line};
        }
        auto result = binary(1);
        if (skip(":=")) {
            return expression();
        }
        if (!skip("if")) {
            return result;
        }
        auto test = binary(1);
        require(skip("else"));
        return {Expression::Kind::conditional,
                {},
                m_line,
                parts_of(std::move(result), std::move(test), expression())};
    }

    Expression binary(int lowest) {
        const Nesting nesting(m_depth, m_line);
        auto left = skip("not") ? Expression(Expression::Kind::negation, "not ", m_line,
                                             parts_of(binary(k_comparison)))
                                : unary();
        while (!m_rest.empty() && precedence_of(m_rest[0]) >= lowest) {
            const auto& token = take();
            const bool is_negated =
                token.is("!=") || (token.is("is") && skip("not")) || (token.is("not") && skip("in"));
            const auto symbol = positive_form(token);
            left = {Expression::Kind::binary, symbol, token.line,
                    parts_of(std::move(left), binary(precedence_of(token) + 1))};
            if (is_negated) {
                left = {Expression::Kind::negation, "not ", token.line, parts_of(std::move(left))};
            }
        }
        return left;
    }

    Expression unary() {
        std::string signs;
        while (sees("-") || sees("+") || sees("~") || sees("await") || sees("yield")) {
            signs += take().text;
        }
        auto result = trailed(atom());
        if (signs == "-" && result.kind == Expression::Kind::number) {
            return {Expression::Kind::number, signs + result.text, m_line};
        }
        return signs.empty()
                   ? std::move(result)
                   : Expression(Expression::Kind::other, signs, m_line, parts_of(std::move(result)));
    }

    Expression trailed(Expression result) {
        for (const int line = result.line;;) {
            if (skip(".")) {
                result = {Expression::Kind::attribute, take().text, line, parts_of(std::move(result))};
            } else if (skip("(")) {
                result = call(std::move(result));
            } else if (skip("[")) {
                result = subscript(std::move(result));
            } else {
                return result;
            }
        }
    }

    Expression call(Expression callee) {
        const int line = callee.line;
        auto parts = parts_of(std::move(callee));
        while (!skip(")")) {
            if (m_rest.size() > 1 && m_rest[1].is("=")) {
                const auto name = take().text;
                take();
                parts.emplace_back(Expression::Kind::keyword, name, m_line, parts_of(expression()));
            } else {
                parts.push_back(item());
            }
            require(skip(",") || sees(")"));
        }
        return {Expression::Kind::call, {}, line, std::move(parts)};
    }

    Expression subscript(Expression object) {
        const int line = object.line;
        auto parts = parts_of(std::move(object));
        std::string separators;
        for (;;) {
            parts.push_back(sees(":") || sees(",") || sees("]")
                                ? Expression(Expression::Kind::name, "None", m_line)
                                : expression());
            if (skip("]")) {
                const auto kind = separators == ":" ? Expression::Kind::slice : Expression::Kind::other;
                return {separators.empty() ? Expression::Kind::index : kind, {}, line, std::move(parts)};
            }
            require(sees(":") || sees(","));
            separators += take().text;
        }
    }

    Expression atom() {
        if (!m_rest.empty() && m_rest[0].is_string()) {
            return strings();
        }
        const auto& token = take();
        if (token.is("(") || token.is("[")) {
            return sequence(token.is("(") ? ")" : "]");
        }
        if (token.is("{")) {
            return braces();
        }
        if (token.is(".") && skip(".") && skip(".")) {
            return {Expression::Kind::other, "...", token.line};
        }
        if (token.is(".")) {
            return {Expression::Kind::other, take().text, token.line};
        }
        require(token.kind != Token::Kind::symbol);
        return {token.kind == Token::Kind::name ? Expression::Kind::name : Expression::Kind::number,
                token.text, token.line};
    }

    Expression braces() {
        const int line = m_line;
        Parts parts;
        auto kind = Expression::Kind::dict;
        while (!skip("}")) {
            parts.push_back(item());
            if (skip(":")) {
                parts.push_back(item());
            }
            if (parts.size() % 2 != 0 || parts.back().kind == Expression::Kind::comprehension ||
                parts.back().kind == Expression::Kind::keyword) {
                kind = Expression::Kind::other;
            }
            require(skip(",") || sees("}"));
        }
        return {kind, {}, line, std::move(parts)};
    }

    /// Strings that stand side by side are one.
    Expression strings() {
        const int line = m_rest[0].line;
        Parts parts;
        while (!m_rest.empty() && m_rest[0].is_string()) {
            const auto& token = take();
            if (token.kind == Token::Kind::string) {
                parts.emplace_back(Expression::Kind::string, token.text, line);
            } else {
                add_formatted(parts, token.text);
            }
        }
        return parts.size() == 1 && parts[0].kind == Expression::Kind::string
                   ? std::move(parts[0])
                   : Expression(Expression::Kind::format_string, {}, line, std::move(parts));
    }

    void add_formatted(Parts& parts, std::string_view text) const {
        while (!text.empty()) {
            const auto opening = util::cut(text, "{");
            parts.emplace_back(Expression::Kind::string, util::replace_all(opening.before, "}}", "}"),
                               m_line);
            text = opening.after;
            if (util::consume_prefix(text, "{")) {
                parts.emplace_back(Expression::Kind::string, "{", m_line);
            } else if (opening.found) {
                const auto field = util::cut(text, "}");
                const auto lines = tokenize(field.before, m_line);
                try {
                    parts.push_back(Parser(lines.empty() ? Tokens() : lines[0].tokens, m_depth).whole());
                } catch (const Unreadable&) { // Such as a format of its own.
                    parts.emplace_back(Expression::Kind::other, std::string(field.before), m_line);
                }
                text = field.after;
            }
        }
    }

    Tokens m_rest;
    int m_line;
    int m_depth;
};

} // namespace

Expression::Expression(Expression::Kind own_kind, std::string own_text, int at,
                       std::vector<Expression> own_parts)
    : kind(own_kind), text(std::move(own_text)), line(at), parts(std::move(own_parts)) {
    constexpr int k_tallest = 100;
    for (const auto& part : parts) {
        height = std::max(height, part.height + 1);
    }
    if (height > k_tallest) {
        throw Unreadable("it is nested too deeply", line);
    }
}

std::string Expression::str() const {
    constexpr std::size_t k_most_parts = 4;
    util::Strings pieces;
    for (std::size_t i = 0; i < std::min(parts.size(), k_most_parts); ++i) {
        pieces.push_back(parts[i].str());
    }
    if (kind == Expression::Kind::attribute) {
        return pieces[0] + '.' + text;
    }
    if (kind == Expression::Kind::call || kind == Expression::Kind::index ||
        kind == Expression::Kind::slice) {
        return pieces[0] + '(' + util::join({pieces.begin() + 1, pieces.end()}, " ") + ')';
    }
    return kind == Expression::Kind::binary ? util::join(pieces, text) : text + util::join(pieces, " ");
}

Expression parse_expression(Tokens tokens) {
    try {
        return Parser(tokens, 0).whole();
    } catch (const Unreadable& error) {
        const bool is_call =
            tokens.size() > 1 && tokens[1].is("(") && !tokens[0].is("print") && !tokens[0].is("assert");
        const bool has_url =
            std::ranges::any_of(tokens, [](const auto& token) { return looks_like_url(token.text); });
        return {is_call && has_url ? Expression::Kind::malformed : Expression::Kind::other,
                "line " + std::to_string(error.line), error.line};
    }
}

std::size_t find_outside_brackets(Tokens tokens, std::string_view symbol) {
    int open = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        const auto& token = tokens[i];
        if (open == 0 && token.is(symbol)) {
            return i;
        }
        open += token.bracket_step();
    }
    return tokens.size();
}

} // namespace mirror::scan::python
