#include "commands.hpp"

namespace mirror::scan::cmake {
namespace {

using Form = Argument::Form;

class Parser {
public:
    explicit Parser(std::string_view text) : m_cursor(text) {}

    Commands parse_file() {
        Commands all;
        while (!m_cursor.at_end()) {
            parse_block(all); // It returns early at a stray `end...` command.
        }
        return all;
    }

private:
    /// Returns the command that ended the block.
    std::optional<Command> parse_block(Commands& block) {
        const Nesting nesting(m_depth, m_cursor.line());
        while (auto command = next_command()) {
            const auto& name = command->name;
            if (util::has({"else", "elseif", "endif", "endforeach", "endwhile", "endfunction", "endmacro",
                           "endblock"},
                          name)) {
                return command;
            }
            if (name == "if") {
                parse_arms(*command);
            } else if (util::has({"foreach", "while", "function", "macro", "block"}, name)) {
                parse_block(command->body);
            }
            block.push_back(std::move(*command));
        }
        return std::nullopt;
    }

    void parse_arms(Command& command) {
        const Nesting nesting(m_depth, command.line);
        auto end = parse_block(command.body);
        if (end && end->name == "else") {
            parse_block(command.otherwise);
        } else if (end && end->name == "elseif") {
            end->name = "if";
            parse_arms(*end);
            command.otherwise.push_back(std::move(*end));
        }
    }

    std::optional<Command> next_command() {
        for (skip_blanks(); !m_cursor.at_end(); skip_blanks()) {
            Command command = {util::to_lower(m_cursor.take_word()), m_cursor.line()};
            m_cursor.take_any(" \t");
            const auto rest = m_cursor.rest();
            if (!command.name.empty() && m_cursor.skip("(")) {
                if (!parse_arguments(command.arguments) && util::contains(rest, "://")) {
                    command.name = k_unclosed_command;
                }
                return command;
            }
            m_cursor.take_until("\n");
        }
        return std::nullopt;
    }

    /// False if the text ends first.
    bool parse_arguments(std::vector<Argument>& arguments) {
        int open = 1;
        for (skip_blanks(); !m_cursor.at_end(); skip_blanks()) {
            if (m_cursor.sees_any("()")) {
                open += m_cursor.peek() == '(' ? 1 : -1;
                const auto parenthesis = m_cursor.take();
                if (open == 0) {
                    return true;
                }
                arguments.push_back({Form::unquoted, std::string(parenthesis)});
            } else if (const auto text = take_bracket()) {
                arguments.push_back({Form::bracket, std::string(*text)});
            } else if (m_cursor.skip("\"")) {
                arguments.push_back({Form::quoted, take_escaped_until("\"")});
                m_cursor.take();
            } else {
                arguments.push_back({Form::unquoted, take_unquoted()});
            }
        }
        return false;
    }

    /// Quotes may stand inside an unquoted argument, as in -DNAME="a b".
    std::string take_unquoted() {
        constexpr std::string_view k_endings = " \t\r\n()#\"";
        auto text = take_escaped_until(k_endings);
        while (m_cursor.skip("\"")) {
            text += '"' + take_escaped_until("\"");
            text += m_cursor.take();
            text += take_escaped_until(k_endings);
        }
        return text;
    }

    std::string take_escaped_until(std::string_view endings) {
        std::string text;
        while (!m_cursor.at_end() && !m_cursor.sees_any(endings)) {
            text += m_cursor.take(m_cursor.peek() == '\\' ? 2 : 1);
        }
        return text;
    }

    /// [[text]], or with any number of equals signs between the brackets.
    std::optional<std::string_view> take_bracket() {
        auto ahead = m_cursor;
        if (!ahead.skip("[")) {
            return std::nullopt;
        }
        const auto closing = "]" + std::string(ahead.take_any("=")) + "]";
        if (!ahead.skip("[")) {
            return std::nullopt;
        }
        const auto text = ahead.take_until(closing);
        ahead.skip(closing);
        m_cursor = ahead;
        return text;
    }

    void skip_blanks() {
        for (m_cursor.take_any(" \t\r\n"); m_cursor.skip("#"); m_cursor.take_any(" \t\r\n")) {
            if (!take_bracket()) {
                m_cursor.take_until("\n");
            }
        }
    }

    Cursor m_cursor;
    int m_depth = 0;
};

} // namespace

Commands parse(std::string_view text) {
    return Parser(text).parse_file();
}

} // namespace mirror::scan::cmake
