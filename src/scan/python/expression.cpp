#include "readers.hpp"
#include "syntax.hpp"

#include <array>

namespace mirror::scan::python {
namespace {

using Parts = std::vector<Expression>;

/// Moves the items into a vector. An initializer list would copy them.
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
    const auto* level = std::ranges::find_if(k_levels, [&](const char* operators) {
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
    using Kind = Expression::Kind;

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
            throw SourceError("it is not an expression", m_line);
        }
    }

    /// Reads items through `closing`, or to the end if that is empty. One item with no comma is no list.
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
        const bool stands_alone =
            items.size() == 1 && !has_comma && (closing != "]" || items[0].kind == Kind::comprehension);
        return stands_alone ? std::move(items[0]) : Expression(Kind::list, {}, line, std::move(items));
    }

    Expression item() {
        if (sees("*") || sees("**")) {
            const auto stars = take().text;
            return {Kind::keyword, stars, m_line, parts_of(expression())};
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
        auto target = targets.size() == 1 ? std::move(targets[0])
                                          : Expression(Kind::list, {}, m_line, std::move(targets));
        require(skip("in"));
        auto parts = parts_of(std::move(target), binary(1));
        while (skip("if")) {
            parts.push_back(binary(1));
        }
        parts.insert(parts.begin(), with_loops(std::move(element)));
        return {Kind::comprehension, {}, m_line, std::move(parts)};
    }

    Expression expression() {
        const Nesting nesting(m_depth, m_line);
        if (skip("lambda")) {
            return lambda();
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
        return {Kind::conditional, {}, m_line, parts_of(std::move(result), std::move(test), expression())};
    }

    Expression lambda() {
        const int line = m_line;
        Parts parts;
        while (!skip(":")) {
            const auto stars = sees("*") || sees("**") ? take().text : "";
            const auto name = stars + take().text;
            parts.emplace_back(Kind::keyword, name, line, skip("=") ? parts_of(expression()) : Parts());
            skip(",");
        }
        parts.insert(parts.begin(), expression());
        return {Kind::lambda, "lambda", line, std::move(parts)};
    }

    Expression binary(int lowest) {
        const Nesting nesting(m_depth, m_line);
        auto left = skip("not") ? Expression(Kind::negation, "not ", m_line, parts_of(binary(k_comparison)))
                                : unary();
        while (!m_rest.empty() && precedence_of(m_rest[0]) >= lowest) {
            const auto& token = take();
            const bool is_negated =
                token.is("!=") || (token.is("is") && skip("not")) || (token.is("not") && skip("in"));
            const auto symbol = positive_form(token);
            left = {Kind::binary, symbol, token.line,
                    parts_of(std::move(left), binary(precedence_of(token) + 1))};
            if (is_negated) {
                left = {Kind::negation, "not ", token.line, parts_of(std::move(left))};
            }
        }
        return left;
    }

    Expression unary() {
        std::string signs;
        while (sees("-") || sees("+") || sees("~") || sees("await") || sees("yield")) {
            signs += take().text;
        }
        auto result = postfix(atom());
        if (signs == "-" && result.kind == Kind::number) {
            return {Kind::number, signs + result.text, m_line};
        }
        return signs.empty() ? std::move(result)
                             : Expression(Kind::other, signs, m_line, parts_of(std::move(result)));
    }

    Expression postfix(Expression result) {
        for (const int line = result.line;;) {
            if (skip(".")) {
                result = {Kind::attribute, take().text, line, parts_of(std::move(result))};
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
                parts.emplace_back(Kind::keyword, name, m_line, parts_of(expression()));
            } else {
                parts.push_back(item());
            }
            require(skip(",") || sees(")"));
        }
        return {Kind::call, {}, line, std::move(parts)};
    }

    Expression subscript(Expression object) {
        const int line = object.line;
        auto parts = parts_of(std::move(object));
        std::string separators;
        for (;;) {
            parts.push_back(sees(":") || sees(",") || sees("]") ? Expression(Kind::name, "None", m_line)
                                                                : expression());
            if (skip("]")) {
                const auto kind = separators == ":" ? Kind::slice : Kind::other;
                return {separators.empty() ? Kind::index : kind, {}, line, std::move(parts)};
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
            return {Kind::other, "...", token.line};
        }
        if (token.is(".")) {
            return {Kind::other, take().text, token.line};
        }
        require(token.kind != Token::Kind::symbol);
        return {token.kind == Token::Kind::name ? Kind::name : Kind::number, token.text, token.line};
    }

    Expression braces() {
        const int line = m_line;
        Parts parts;
        auto kind = Kind::dict;
        while (!skip("}")) {
            parts.push_back(item());
            if (skip(":")) {
                parts.push_back(item());
            }
            if (parts.size() % 2 != 0 || parts.back().kind == Kind::comprehension ||
                parts.back().kind == Kind::keyword) {
                kind = Kind::other;
            }
            require(skip(",") || sees("}"));
        }
        return {kind, {}, line, std::move(parts)};
    }

    /// Joins adjacent strings.
    Expression strings() {
        const int line = m_rest[0].line;
        Parts parts;
        while (!m_rest.empty() && m_rest[0].is_string()) {
            const auto& token = take();
            if (token.kind == Token::Kind::string) {
                parts.emplace_back(Kind::string, token.text, line);
            } else {
                add_formatted(parts, token.text);
            }
        }
        return parts.size() == 1 && parts[0].kind == Kind::string
                   ? std::move(parts[0])
                   : Expression(Kind::format_string, {}, line, std::move(parts));
    }

    void add_formatted(Parts& parts, std::string_view text) const {
        while (!text.empty()) {
            const auto opening = util::cut(text, "{");
            parts.emplace_back(Kind::string, util::replace_all(opening.before, "}}", "}"), m_line);
            text = opening.after;
            if (util::consume_prefix(text, "{")) {
                parts.emplace_back(Kind::string, "{", m_line);
            } else if (opening.found) {
                const auto field = util::cut(text, "}");
                const auto lines = tokenize(field.before, m_line);
                try {
                    parts.push_back(Parser(lines.empty() ? Tokens() : lines[0].tokens, m_depth).whole());
                } catch (const SourceError&) { // For example, the field has a format specifier.
                    parts.emplace_back(Kind::other, std::string(field.before), m_line);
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

Expression::Expression(Kind own_kind, std::string own_text, int at, std::vector<Expression> own_parts)
    : kind(own_kind), text(std::move(own_text)), line(at), parts(std::move(own_parts)) {
    constexpr int k_max_height = 100;
    for (const auto& part : parts) {
        height = std::max(height, part.height + 1);
    }
    if (height > k_max_height) {
        throw SourceError("it is nested too deeply", line);
    }
}

std::string Expression::str() const {
    constexpr std::size_t k_max_parts = 4;
    util::Strings pieces;
    for (std::size_t i = 0; i < std::min(parts.size(), k_max_parts); ++i) {
        pieces.push_back(parts[i].str());
    }
    if (kind == Kind::attribute) {
        return pieces[0] + '.' + text;
    }
    if (kind == Kind::call || kind == Kind::index || kind == Kind::slice) {
        return pieces[0] + '(' + util::join({pieces.begin() + 1, pieces.end()}, " ") + ')';
    }
    return kind == Kind::binary ? util::join(pieces, text) : text + util::join(pieces, " ");
}

Expression parse_expression(Tokens tokens) {
    try {
        return Parser(tokens, 0).whole();
    } catch (const SourceError& error) {
        const bool is_call =
            tokens.size() > 1 && tokens[1].is("(") && !tokens[0].is("print") && !tokens[0].is("assert");
        const bool has_url =
            std::ranges::any_of(tokens, [](const auto& token) { return looks_like_url(token.text); });
        return {is_call && has_url ? Expression::Kind::malformed : Expression::Kind::other,
                "line " + std::to_string(error.line), error.line};
    }
}

} // namespace mirror::scan::python
