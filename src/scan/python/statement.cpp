#include "statement.hpp"

#include "scanning.hpp"

namespace mirror::scan::python {
namespace {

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

std::string spelled(Tokens tokens) {
    std::string text;
    for (const auto& token : tokens) {
        text += token.text;
    }
    return text;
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
    Statement statement = {Statement::Kind::import, line, spelled(before(tokens.subspan(1), "import"))};
    if (is_load && !items.empty()) {
        statement.name = spelled(items[0]);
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
            statement.expressions = {target,
                                     {Expression::Kind::binary,
                                      {symbol[0]},
                                      statement.line,
                                      {target, parse_expression(after(tokens, symbol))}}};
            return statement;
        }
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
                {Statement::Kind::leave, first.line, {}, {parse_expression(tokens.subspan(1))}});
        } else if (first.is("raise")) {
            statements.push_back({Statement::Kind::leave, first.line});
        } else if (first.is("break") || first.is("continue")) {
            statements.push_back(
                {first.is("break") ? Statement::Kind::leave_loop : Statement::Kind::next_round, first.line});
        } else if (first.is("from") || (first.is("load") && tokens.size() > 2 && tokens[2].is_string() &&
                                        tokens[2].text.ends_with(".bzl"))) {
            statements.push_back(read_import(tokens));
        } else if (first.is("import")) {
            for (const auto item : split(tokens.subspan(1), ",")) {
                const auto module = spelled(before(item, "as"));
                const bool is_renamed = !after(item, "as").empty();
                statements.push_back({Statement::Kind::import,
                                      first.line,
                                      module,
                                      {renaming(is_renamed ? item.back().text : module, "", first.line)}});
            }
        } else {
            statements.push_back(read_assignment(tokens));
        }
    }
}

Expression read_parameter(Tokens tokens) {
    const auto name = spelled(before(before(tokens, "="), ":"));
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
    } else if (keyword.is("def") || keyword.is("class")) {
        statement.kind = keyword.is("def") ? Statement::Kind::function : Statement::Kind::type;
        for (const auto item : in_parentheses(rest)) {
            statement.expressions.push_back(keyword.is("def") ? read_parameter(item)
                                                              : parse_expression(item));
        }
    } else if (keyword.is("with")) {
        for (const auto item : split(rest, ",")) {
            statement.body.push_back(
                {Statement::Kind::assignment,
                 keyword.line,
                 {},
                 {parse_expression(after(item, "as")), parse_expression(before(item, "as"))}});
        }
    }
    return statement;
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
        if (!is_compound && (!tokens.back().is(":") || tokens[0].is(":"))) {
            add_simple(block, tokens);
            return;
        }
        const Nesting nesting(m_depth, tokens[0].line);
        auto statement = read_header(before(tokens, ":"));
        add_simple(statement.body, after(tokens, ":"));
        parse_block(statement.body, indent + 1);
        statement.mentions_url = statement.kind == Statement::Kind::function &&
                                 mentions_url(start.first(start.size() - m_rest.size()));
        if (statement.kind == Statement::Kind::test && !m_rest.empty() && m_rest[0].indent == indent &&
            (m_rest[0].tokens[0].is("elif") || m_rest[0].tokens[0].is("else"))) {
            parse_statement(statement.otherwise);
        }
        block.push_back(std::move(statement));
    }

    std::span<const Line> m_rest;
    int m_depth = 0;
};

} // namespace

bool mentions_url(std::span<const Line> lines) {
    return std::any_of(lines.begin(), lines.end(), [](const Line& line) {
        const bool is_docstring = line.tokens.size() == 1;
        return !is_docstring && std::any_of(line.tokens.begin(), line.tokens.end(), [](const Token& token) {
            const auto name = token.is_string() ? "" : util::to_lower(token.text);
            return util::contains(token.text, "://") || util::contains(name, "url") ||
                   util::contains(name, "download");
        });
    });
}

Statements parse(std::span<const Line> lines) {
    Statements statements;
    StatementParser(lines).parse_block(statements, 0);
    return statements;
}

} // namespace mirror::scan::python
