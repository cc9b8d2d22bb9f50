#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::tool {
namespace {

constexpr std::size_t k_help_width = 80;
/// The columns at which the descriptions of commands and of arguments start.
constexpr std::size_t k_summary_column = 15;
constexpr std::size_t k_argument_column = 26;

/// Word-wraps `pieces`. The first line begins with `start`, and the others are indented by its length.
std::string wrap_lines(const std::string& start, const util::Strings& pieces) {
    std::string text;
    auto line = start;
    for (const auto& piece : pieces) {
        if (line.size() > start.size() && line.size() + 1 + piece.size() > k_help_width) {
            text += line + '\n';
            line.assign(start.size(), ' ');
        }
        line += (line.size() > start.size() ? " " : "") + piece;
    }
    return text + line + '\n';
}

std::string help_heading(const std::string& title) {
    return '\n' + paint(Tone::heading, title + ':', Stream::output) + '\n';
}

std::string help_entry(const std::string& term, const std::string& text, std::size_t column) {
    const bool fits = term.size() + 4 <= column;
    return (fits ? "" : "  " + term + '\n') +
           wrap_lines(fmt::format("  {:<{}}", fits ? term : "", column - 2), util::words(text));
}

std::string argument_sections(const Syntax& syntax) {
    std::string positionals;
    std::string flags;
    for (const auto& argument : syntax.arguments) {
        auto term = argument.letter.empty() ? argument.name : argument.letter + ", " + argument.name;
        if (!argument.is_positional() && !argument.value.empty()) {
            term += ' ' + argument.value;
        }
        (argument.is_positional() ? positionals : flags) +=
            help_entry(term, argument.help, k_argument_column);
    }
    return (positionals.empty() ? "" : help_heading("Arguments") + positionals) + help_heading("Flags") +
           flags;
}

std::string example_section(const Syntax& syntax) {
    auto text = help_heading("Examples");
    for (const auto& example : syntax.examples) {
        const auto parts = util::cut(example, "  # ");
        text += parts.found && example.size() + 2 > k_help_width
                    ? fmt::format("  # {}\n  {}\n", parts.after, util::trim(parts.before))
                    : fmt::format("  {}\n", example);
    }
    return text;
}

class Help : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("COMMAND", "", m_name, "The one to explain");
        syntax.complete_with(command_names());
        syntax.has_json_flag = false;
        syntax.examples = {"mirror help", "mirror help pack"};
    }

    int run(const Invocation& /*invocation*/) override {
        const Catalog catalog;
        print_bytes(m_name.empty() ? overview(catalog) : help_for(catalog.find(m_name)));
        return k_exit_done;
    }

private:
    std::string m_name;
};

} // namespace

util::Strings synopsis(const CommandInfo& info) {
    util::Strings pieces = {"mirror", info.name};
    for (const auto& argument : info.syntax.arguments) {
        if (argument.is_positional()) {
            pieces.push_back((argument.is_required ? argument.name : '[' + argument.name + ']') +
                             (argument.is_repeatable ? "..." : ""));
        } else if (argument.is_required) {
            pieces.push_back((argument.letter.empty() ? argument.name : argument.letter) + ' ' +
                             argument.value);
        }
    }
    pieces.emplace_back("[FLAG]...");
    if (info.syntax.runs_a_program) {
        pieces.emplace_back("-- COMMAND...");
    }
    return pieces;
}

std::string overview(const Catalog& catalog) {
    auto text =
        wrap_lines("", util::words(catalog.syntax.details)) + "\nUsage: mirror COMMAND [ARGUMENT]...\n";
    std::string group;
    for (const auto& info : catalog.commands) {
        if (std::exchange(group, info.group) != info.group) {
            text += help_heading(group);
        }
        text += help_entry(info.name, info.summary, k_summary_column);
    }
    return text + argument_sections(catalog.syntax) + example_section(catalog.syntax) +
           "\n`mirror help COMMAND` shows a command's flags and examples.\n";
}

std::string help_for(const CommandInfo& info) {
    const auto& syntax = info.syntax;
    return wrap_lines("", util::words(info.summary + ". " + syntax.details)) + '\n' +
           wrap_lines("Usage: ", synopsis(info)) + argument_sections(syntax) + example_section(syntax);
}

std::unique_ptr<Command> make_help() {
    return std::make_unique<Help>();
}

} // namespace mirror::tool
