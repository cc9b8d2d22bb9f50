#include "syntax.hpp"

#include "readers.hpp"

#include <utility>

namespace mirror::scan::python {
namespace {

/// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
int bracket_step(const Token& token) {
    if (token.is("(") || token.is("[") || token.is("{")) {
        return 1;
    }
    return token.is(")") || token.is("]") || token.is("}") ? -1 : 0;
}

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

/// The position of the first `symbol` outside any brackets; the size if there is none.
std::size_t find_outside_brackets(Tokens tokens, std::string_view symbol) {
    int open = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (open == 0 && tokens[i].is(symbol)) {
            return i;
        }
        open += bracket_step(tokens[i]);
    }
    return tokens.size();
}

std::vector<Tokens> split(Tokens tokens, std::string_view symbol) {
    std::vector<Tokens> pieces;
    while (!tokens.empty()) {
        const auto end = find_outside_brackets(tokens, symbol);
        if (end > 0) {
            pieces.push_back(tokens.first(end));
        }
        tokens = tokens.subspan(std::min(end + 1, tokens.size()));
    }
    return pieces;
}

Tokens before(Tokens tokens, std::string_view symbol) {
    return tokens.first(find_outside_brackets(tokens, symbol));
}

Tokens after(Tokens tokens, std::string_view symbol) {
    return tokens.subspan(std::min(find_outside_brackets(tokens, symbol) + 1, tokens.size()));
}

std::vector<Tokens> in_parentheses(Tokens tokens) {
    return split(before(after(tokens, "("), ")"), ",");
}

std::string text_of(Tokens tokens) {
    return util::join(mapped(tokens, &Token::text), "");
}

Expression renaming(const std::string& new_name, const std::string& old_name, int line) {
    return {Expression::Kind::keyword, new_name, line, {{Expression::Kind::name, old_name, line}}};
}

/// `from MODULE import NAME [as NAME], ...`, or Starlark's `load("MODULE", "NAME", NAME = "NAME", ...)`.
Statement read_import(Tokens tokens) {
    const int line = tokens[0].line;
    const bool is_load = tokens[0].is("load");
    const auto names = is_load ? tokens : after(tokens, "import");
    auto items = find_outside_brackets(names, "(") < names.size() ? in_parentheses(names) : split(names, ",");
    Statement statement = {Statement::Kind::import, line, text_of(before(tokens.subspan(1), "import"))};
    if (is_load && !items.empty()) {
        statement.name = text_of(items[0]);
        items.erase(items.begin());
    }
    for (const auto item : items) {
        statement.expressions.push_back(is_load ? renaming(item.front().text, item.back().text, line)
                                                : renaming(item.back().text, item.front().text, line));
    }
    return statement;
}

Statement read_assignment(Tokens tokens) {
    Statement statement = {Statement::Kind::assignment, tokens[0].line};
    for (const auto* symbol : {"+=", "-=", "*=", "/=", "%=", "|="}) {
        if (find_outside_brackets(tokens, symbol) < tokens.size()) {
            const auto target = parse_expression(before(tokens, symbol));
            const auto operand = parse_expression(after(tokens, symbol));
            statement.expressions = {
                target, {Expression::Kind::binary, {symbol[0]}, statement.line, {target, operand}}};
            return statement;
        }
    }
    if (tokens.size() > 2 && tokens[0].kind == Token::Kind::name && tokens[1].is(":")) {
        statement.name = tokens[0].text;
    }
    const auto pieces = split(tokens, "=");
    for (const auto& piece : pieces) {
        statement.expressions.push_back(
            parse_expression(&piece == &pieces.back() ? piece : before(piece, ":")));
    }
    return statement;
}

void add_simple(Statements& statements, Tokens line) {
    for (const auto tokens : split(line, ";")) {
        const auto& first = tokens[0];
        if (first.is("return")) {
            statements.push_back(
                {Statement::Kind::jump, first.line, "return", {parse_expression(tokens.subspan(1))}});
        } else if (first.is("raise") || first.is("break") || first.is("continue")) {
            statements.push_back(
                {Statement::Kind::jump, first.line, first.is("raise") ? "return" : first.text});
        } else if (first.is("from") || (first.is("load") && tokens.size() > 2 && tokens[2].is_string() &&
                                        tokens[2].text.ends_with(".bzl"))) {
            statements.push_back(read_import(tokens));
        } else if (first.is("assert") && tokens.size() > 1) {
            const auto test = parse_expression(before(tokens.subspan(1), ","));
            statements.push_back({Statement::Kind::test,
                                  first.line,
                                  {},
                                  {{Expression::Kind::negation, "not ", first.line, {test}}}});
        } else if (first.is("import")) {
            for (const auto item : split(tokens.subspan(1), ",")) {
                const auto module = text_of(before(item, "as"));
                const auto name =
                    renaming(after(item, "as").empty() ? module : item.back().text, "", first.line);
                statements.push_back({Statement::Kind::import, first.line, module, {name}});
            }
        } else {
            statements.push_back(read_assignment(tokens));
        }
    }
}

Expression read_parameter(Tokens tokens) {
    const auto name = text_of(before(before(tokens, "="), ":"));
    Expression parameter(Expression::Kind::keyword, name, tokens[0].line);
    if (const auto fallback = after(tokens, "="); !fallback.empty()) {
        parameter.parts.push_back(parse_expression(fallback));
    }
    return parameter;
}

/// `header` is without its colon.
Statement read_header(Tokens header) {
    const auto& keyword = header[0];
    const auto rest = header.subspan(1);
    Statement statement = {Statement::Kind::block, keyword.line, rest.empty() ? "" : rest[0].text};
    if (keyword.is("if") || keyword.is("elif")) {
        statement.kind = Statement::Kind::test;
        statement.expressions = {parse_expression(rest)};
    } else if (keyword.is("while") || keyword.is("except") || keyword.is("case")) {
        statement.kind = Statement::Kind::loop;
        statement.expressions = {
            parse_expression({}),
            {Expression::Kind::other, "line " + std::to_string(keyword.line), keyword.line}};
    } else if (keyword.is("for")) {
        statement.kind = Statement::Kind::loop;
        statement.expressions = {parse_expression(before(rest, "in")), parse_expression(after(rest, "in"))};
    } else if (keyword.is("def")) {
        statement.kind = Statement::Kind::function;
        statement.expressions = mapped(in_parentheses(rest), read_parameter);
    } else if (keyword.is("class")) {
        statement.kind = Statement::Kind::type;
        statement.expressions = mapped(in_parentheses(rest), parse_expression);
    } else if (keyword.is("with")) {
        for (const auto item : split(rest, ",")) {
            const auto target = parse_expression(after(item, "as"));
            const auto value = parse_expression(before(item, "as"));
            statement.body.push_back({Statement::Kind::assignment, keyword.line, {}, {target, value}});
        }
    }
    return statement;
}

util::Strings calls_in(std::span<const Line> lines) {
    std::set<std::string> names;
    for (const auto& line : lines) {
        for (std::size_t i = 1; i < line.tokens.size(); ++i) {
            if (const auto& name = line.tokens[i - 1];
                name.is("import") || (name.kind == Token::Kind::name && line.tokens[i].is("("))) {
                names.insert(name.text);
            }
        }
    }
    return {names.begin(), names.end()};
}

class StatementParser {
public:
    explicit StatementParser(std::span<const Line> lines) : m_rest(lines) {}

    void parse_block(Statements& block, std::size_t least_indent) {
        while (!m_rest.empty() && m_rest[0].indent >= least_indent) {
            parse_statement(block);
        }
    }

private:
    void parse_statement(Statements& block) {
        const auto start = m_rest;
        const auto indent = start[0].indent;
        auto tokens = Tokens(start[0].tokens)
                          .subspan(start[0].tokens.size() > 1 && start[0].tokens[0].is("async") ? 1 : 0);
        m_rest = m_rest.subspan(1);
        const bool is_compound =
            !tokens[0].is_string() && util::has({"if", "elif", "else", "for", "while", "try", "except",
                                                 "finally", "with", "def", "class"},
                                                tokens[0].text);
        const bool is_property =
            std::exchange(m_is_property, tokens[0].is("@") && tokens.back().text.ends_with("property"));
        if (!is_compound && (!tokens.back().is(":") || tokens[0].is(":"))) {
            add_simple(block, tokens);
            return;
        }
        const Nesting nesting(m_depth, tokens[0].line);
        auto statement = read_header(before(tokens, ":"));
        add_simple(statement.body, after(tokens, ":"));
        parse_block(statement.body, indent + 1);
        if (const auto lines = start.first(start.size() - m_rest.size());
            statement.kind == Statement::Kind::function) {
            statement.is_property = is_property;
            statement.mentions_url = mentions_url(lines);
            statement.calls = calls_in(lines.subspan(lines.size() > 1 ? 1 : 0));
        }
        if (statement.kind == Statement::Kind::test && !m_rest.empty() && m_rest[0].indent == indent &&
            (m_rest[0].tokens[0].is("elif") || m_rest[0].tokens[0].is("else"))) {
            parse_statement(statement.otherwise);
        }
        block.push_back(std::move(statement));
    }

    std::span<const Line> m_rest;
    int m_depth = 0;
    /// The line before was the decorator of one.
    bool m_is_property = false;
};

} // namespace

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
                open += bracket_step(line.tokens.emplace_back(take_token(cursor)));
            }
        }
        if (!line.tokens.empty()) {
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

bool mentions_url(std::span<const Line> lines) {
    const auto is_about_url = [](const Token& token) {
        return util::contains(token.text, "://") ||
               (!token.is_string() && mentions(token.text, {"url", "download"}));
    };
    return std::ranges::any_of(lines, [&](const Line& line) {
        const bool is_docstring = line.tokens.size() == 1;
        return !is_docstring && std::ranges::any_of(line.tokens, is_about_url);
    });
}

util::Strings global_names(std::span<const Line> lines) {
    util::Strings names;
    for (const auto& line : lines) {
        if (line.tokens[0].is("global")) {
            append(names, mapped(line.tokens, &Token::text));
        }
    }
    return names;
}

Statements parse(std::span<const Line> lines) {
    Statements statements;
    StatementParser(lines).parse_block(statements, 0);
    return statements;
}

} // namespace mirror::scan::python
