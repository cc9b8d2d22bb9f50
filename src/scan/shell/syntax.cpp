#include "commands.hpp"

#include <utility>

namespace mirror::scan::shell {
namespace {

using Kind = Command::Kind;

constexpr std::string_view k_word_endings = " \t\r\n;&|()<>";

class Parser {
public:
    Parser(Cursor cursor, int depth) : m_cursor(cursor), m_depth(depth) {}

    Commands parse_file() {
        Commands all;
        for (parse_list(all); !m_cursor.at_end(); parse_list(all)) {
            if (m_cursor.take_word().empty()) { // A stray closing token.
                m_cursor.take();
            }
        }
        if (m_unclosed) {
            all.insert(all.begin(), Command{Kind::unclosed, *m_unclosed});
        }
        return all;
    }

private:
    bool sees_keyword(std::string_view keyword) const {
        const char next = m_cursor.peek(keyword.size());
        return m_cursor.rest().starts_with(keyword) &&
               (next == '\0' || util::contains(k_word_endings, {&next, 1}));
    }

    bool skip_keyword(std::string_view keyword) {
        skip_lines();
        return sees_keyword(keyword) && m_cursor.skip(keyword);
    }

    void skip_spaces() {
        do {
            m_cursor.take_any(" \t\r");
        } while (m_cursor.skip("\\\n"));
        if (m_cursor.peek() == '#') {
            m_cursor.take_until("\n");
        }
    }

    void skip_lines() {
        for (skip_spaces(); m_cursor.skip("\n"); skip_spaces()) {
            for (const auto& [delimiter, input] : std::exchange(m_here_documents, {})) {
                const int line = m_cursor.line();
                const auto text = take_here_document(delimiter);
                *input = Parser(Cursor(text, line), m_depth).parse_word({}, true);
            }
        }
    }

    std::string take_here_document(std::string_view delimiter) {
        std::string text;
        while (!m_cursor.at_end()) {
            const auto line = m_cursor.take_until("\n");
            m_cursor.take();
            if (util::trim(line) == delimiter) {
                break;
            }
            text.append(line).append("\n");
        }
        // Only a list of checksums is of use, and other languages' quotes would confuse the parser.
        return text.find_first_of("\"`(") == std::string::npos ? text : "";
    }

    bool at_end_of_list() const {
        const auto closings = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};
        return m_cursor.at_end() || m_cursor.peek() == ')' || m_cursor.rest().starts_with(";;") ||
               m_cursor.rest().starts_with(";&") ||
               std::ranges::any_of(closings, [&](const char* keyword) { return sees_keyword(keyword); });
    }

    void parse_list(Commands& list) {
        for (skip_lines(); !at_end_of_list(); skip_lines()) {
            if (m_cursor.sees_any(";&|")) {
                m_cursor.take();
            } else {
                list.push_back(parse_chain());
            }
        }
    }

    /// "A && B && C" is read as "if A, then B && C".
    Command parse_chain() {
        const Nesting nesting(m_depth, m_cursor.line());
        Command pipeline = {Kind::pipeline, m_cursor.line()};
        for (;;) {
            pipeline.body.push_back(parse_command());
            skip_spaces();
            if (m_cursor.peek(1) == '|' || !m_cursor.skip("|")) {
                break;
            }
            skip_lines();
        }
        auto first = pipeline.body.size() == 1 ? std::move(pipeline.body[0]) : std::move(pipeline);
        const bool on_success = m_cursor.skip("&&");
        if (!on_success && !m_cursor.skip("||")) {
            return first;
        }
        Command test = {Kind::test, first.line};
        test.condition.push_back(std::move(first));
        skip_lines();
        (on_success ? test.body : test.otherwise).push_back(parse_chain());
        return test;
    }

    Command parse_command() {
        const Nesting nesting(m_depth, m_cursor.line());
        Command command = {Kind::group, m_cursor.line()};
        if (skip_keyword("if")) {
            parse_if(command);
        } else if (skip_keyword("case")) {
            parse_case(command);
        } else if (sees_keyword("for") || sees_keyword("while") || sees_keyword("until")) {
            parse_loop(command);
        } else if (skip_keyword("{")) {
            parse_list(command.body);
            skip_keyword("}");
        } else if (m_cursor.skip("((")) {
            skip_arithmetic();
        } else if (m_cursor.skip("(")) {
            command.kind = Kind::subshell;
            parse_list(command.body);
            m_cursor.skip(")");
        } else if (!parse_function(command)) {
            command.kind = Kind::simple;
        }
        parse_words(command);
        return command;
    }

    void parse_if(Command& command) {
        const Nesting nesting(m_depth, command.line);
        command.kind = Kind::test;
        parse_list(command.condition);
        skip_keyword("then");
        parse_list(command.body);
        if (skip_keyword("elif")) {
            parse_if(command.otherwise.emplace_back(Command{Kind::test, m_cursor.line()}));
            return;
        }
        if (skip_keyword("else")) {
            parse_list(command.otherwise);
        }
        skip_keyword("fi");
    }

    void parse_case(Command& command) {
        command.kind = Kind::choice;
        skip_spaces();
        command.words.push_back(parse_word(k_word_endings));
        skip_keyword("in");
        while (!skip_keyword("esac") && !m_cursor.at_end()) {
            auto& arm = command.body.emplace_back(Command{Kind::group, m_cursor.line()});
            m_cursor.skip("(");
            do {
                skip_spaces();
                arm.words.push_back(parse_word(k_word_endings));
                skip_spaces();
            } while (m_cursor.skip("|"));
            if (!m_cursor.skip(")")) {
                return;
            }
            parse_list(arm.body);
            m_cursor.take_any(";&");
        }
    }

    void parse_loop(Command& command) {
        command.kind = Kind::loop;
        if (m_cursor.take_word() == "for") {
            skip_spaces();
            command.name = m_cursor.take_word();
        }
        if (!command.name.empty() && skip_keyword("in")) {
            Command items = {Kind::simple, command.line};
            parse_words(items);
            command.words = std::move(items.words);
        }
        parse_list(command.condition);
        skip_keyword("do");
        parse_list(command.body);
        skip_keyword("done");
    }

    bool parse_function(Command& command) {
        auto ahead = m_cursor;
        const bool is_announced = sees_keyword("function") && ahead.skip("function");
        ahead.take_any(" \t");
        const std::string name(ahead.take_word("_-:."));
        ahead.take_any(" \t");
        if (name.empty() || (!ahead.skip("()") && !ahead.skip("( )") && !is_announced)) {
            return false;
        }
        m_cursor = ahead;
        command.kind = Kind::function;
        command.name = name;
        command.body.push_back(parse_command());
        return true;
    }

    /// A compound command has only redirections here.
    void parse_words(Command& command) {
        bool in_test = false;
        for (skip_spaces(); !m_cursor.at_end() && m_cursor.peek() != '\n'; skip_spaces()) {
            if (in_test && m_cursor.sees_any(k_word_endings)) {
                command.words.push_back({{Part::Kind::literal, std::string(m_cursor.take_any(";&|()<>"))}});
            } else if (parse_redirection(command)) {
                continue;
            } else if (m_cursor.sees_any(";&|()") || command.kind != Kind::simple) {
                return;
            } else {
                command.words.push_back(parse_word(k_word_endings));
                const auto text = literal_of(command.words.back());
                in_test = text == "[[" || (in_test && text != "]]");
                if (text.ends_with('=') && m_cursor.skip("(")) {
                    parse_array(command, text);
                }
            }
        }
    }

    void parse_array(Command& command, const std::string& assignment) {
        command.kind = Kind::array;
        command.name = assignment.substr(0, assignment.find_first_of("+="));
        command.words.clear();
        if (assignment.ends_with("+=")) {
            command.words.push_back({{Part::Kind::variable, command.name + "[@]"}});
        }
        for (skip_lines(); !m_cursor.at_end() && !m_cursor.sees_any(k_word_endings); skip_lines()) {
            command.words.push_back(parse_word(k_word_endings));
        }
        m_cursor.skip(")");
    }

    bool parse_redirection(Command& command) {
        auto ahead = m_cursor;
        const auto descriptor = ahead.take_any("0123456789&");
        if (!ahead.sees_any("<>")) {
            return false;
        }
        m_cursor = ahead;
        const auto symbol = m_cursor.take_any("<>&|-");
        skip_spaces();
        if (m_cursor.peek() == '(') { // A process substitution, which is then read as a subshell.
            return false;
        }
        auto target = parse_word(k_word_endings);
        if (symbol == "<<" || symbol == "<<-") {
            command.input = std::make_shared<Word>();
            m_here_documents.emplace_back(literal_of(target), command.input);
        } else if (symbol == "<<<") {
            command.input = std::make_shared<Word>(std::move(target));
        } else if (symbol == ">" && descriptor.empty()) {
            command.output = std::move(target);
        }
        return true;
    }

    void skip_arithmetic() {
        for (int open = 2; open > 0 && !m_cursor.at_end(); m_cursor.take()) {
            open += m_cursor.peek() == '(' ? 1 : m_cursor.peek() == ')' ? -1 : 0;
        }
    }

    Word parse_word(std::string_view endings, bool is_quoted = false) {
        const Nesting nesting(m_depth, m_cursor.line());
        Word word;
        const auto add_literal = [&](std::string_view text, bool quoted) {
            if (word.empty() || word.back().kind != Part::Kind::literal || word.back().is_quoted != quoted) {
                word.emplace_back(Part::Kind::literal, "", quoted);
            }
            word.back().text += text;
        };
        while (!m_cursor.at_end() && !m_cursor.sees_any(endings)) {
            const auto start = m_cursor;
            if (const auto unknown = leading_hole(m_cursor.rest()); !unknown.empty()) {
                add_literal(m_cursor.take(unknown.size()), is_quoted);
            } else if (!is_quoted && m_cursor.skip("'")) {
                add_literal(m_cursor.take_until("'"), true);
                close_quote(start);
            } else if (m_cursor.skip("\"")) {
                add_literal("", true);
                std::ranges::move(parse_word("\"", true), std::back_inserter(word));
                close_quote(start);
            } else if (m_cursor.skip("\\")) {
                add_literal(m_cursor.skip("\n") ? "" : m_cursor.take(), true);
            } else if (auto part = parse_expansion()) {
                part->is_quoted = is_quoted;
                word.push_back(std::move(*part));
            } else {
                add_literal(m_cursor.take(), is_quoted);
            }
        }
        return word;
    }

    void close_quote(const Cursor& start) {
        if (m_cursor.take().empty() && util::contains(start.rest(), "://")) {
            m_unclosed = start.line();
        }
    }

    std::optional<Part> parse_expansion() {
        const auto start = m_cursor.rest();
        Part part = {Part::Kind::substitution, {}};
        if (m_cursor.skip("`")) {
            const int line = m_cursor.line();
            part.commands = Parser(Cursor(m_cursor.take_until("`"), line), m_depth).parse_file();
            m_cursor.take();
        } else if (m_cursor.skip("$((")) {
            skip_arithmetic();
        } else if (m_cursor.skip("$(")) {
            parse_list(part.commands);
            m_cursor.skip(")");
        } else {
            return parse_variable();
        }
        part.text = start.substr(1, start.size() - m_cursor.rest().size() - 1);
        return part;
    }

    std::optional<Part> parse_variable() {
        auto ahead = m_cursor;
        const bool is_braced = ahead.skip("${");
        if (!is_braced && !ahead.skip("$")) {
            return std::nullopt;
        }
        Part part = {Part::Kind::variable,
                     std::string(ahead.sees_any("@*#?$!0123456789") ? ahead.take() : ahead.take_word())};
        if (part.text.empty() && !is_braced) {
            return std::nullopt;
        }
        m_cursor = ahead;
        if (is_braced) {
            part.text += m_cursor.skip("[@]") || m_cursor.skip("[*]") ? "[@]" : "";
            for (const auto* operation : {":-", ":=", ":?", "?", "-", "=", "##", "#", "%%", "%", "//", "/"}) {
                if (m_cursor.skip(operation)) {
                    part.operation = operation;
                    break;
                }
            }
            part.operand = parse_word("}");
            m_cursor.take();
        }
        return part;
    }

    Cursor m_cursor;
    int m_depth;
    /// The here-documents that start after this line, with their delimiters.
    std::vector<std::pair<std::string, std::shared_ptr<Word>>> m_here_documents;
    std::optional<int> m_unclosed;
};

} // namespace

Part::Part(Kind own_kind, std::string own_text, bool quoted)
    : kind(own_kind), text(std::move(own_text)), is_quoted(quoted) {}

Commands parse(std::string_view text, int first_line) {
    return Parser(Cursor(text, first_line), 0).parse_file();
}

std::string literal_of(const Word& word) {
    std::string text;
    for (const auto& part : word) {
        if (part.kind != Part::Kind::literal) {
            return {};
        }
        text += part.text;
    }
    return text;
}

} // namespace mirror::scan::shell
