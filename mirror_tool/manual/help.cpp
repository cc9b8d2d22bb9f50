#include "help.hpp"

#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/store/formats.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::tool {
namespace {

constexpr std::size_t k_help_width = 80;
/// Where the text beside a command, and beside an argument, starts.
constexpr std::size_t k_summary_column = 15;
constexpr std::size_t k_argument_column = 26;

/// Fills lines with the pieces. The first goes on from `start`, and the others are indented as far.
std::string fill_lines(const std::string& start, const util::Strings& pieces) {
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
           fill_lines(fmt::format("  {:<{}}", fits ? term : "", column - 2), util::words(text));
}

std::string argument_sections(const Syntax& syntax) {
    std::string positionals;
    std::string flags;
    for (const auto& argument : syntax.arguments()) {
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
    for (const auto& example : syntax.examples()) {
        const auto parts = util::cut(example, "  # ");
        text += parts.found && example.size() + 2 > k_help_width
                    ? fmt::format("  # {}\n  {}\n", parts.after, util::trim(parts.before))
                    : fmt::format("  {}\n", example);
    }
    return text;
}

} // namespace

util::Strings synopsis(const Listing& listing) {
    util::Strings pieces = {"mirror", listing.name};
    for (const auto& argument : listing.syntax.arguments()) {
        if (argument.is_positional()) {
            pieces.push_back((argument.is_required ? argument.name : '[' + argument.name + ']') +
                             (argument.is_repeatable ? "..." : ""));
        } else if (argument.is_required) {
            pieces.push_back((argument.letter.empty() ? argument.name : argument.letter) + ' ' +
                             argument.value);
        }
    }
    pieces.emplace_back("[FLAG]...");
    if (listing.command->runs_a_program()) {
        pieces.emplace_back("-- COMMAND...");
    }
    return pieces;
}

std::string overview(const Catalog& catalog) {
    auto text =
        fill_lines("", util::words(catalog.syntax.details())) + "\nUsage: mirror COMMAND [ARGUMENT]...\n";
    std::string group;
    for (const auto& listing : catalog.listings) {
        if (std::exchange(group, listing.group) != listing.group) {
            text += help_heading(group);
        }
        text += help_entry(listing.name, listing.summary, k_summary_column);
    }
    return text + argument_sections(catalog.syntax) + example_section(catalog.syntax) +
           "\n`mirror help COMMAND` shows a command's flags and examples.\n";
}

std::string help_for(const Listing& listing) {
    const auto& syntax = listing.syntax;
    return fill_lines("", util::words(listing.summary + ". " + syntax.details())) + '\n' +
           fill_lines("Usage: ", synopsis(listing)) + argument_sections(syntax) + example_section(syntax);
}

std::string version_text() {
    return fmt::format("mirror {}\nReads formats up to: bundle {}, inventory {}, store {}, cache {}\n",
                       MIRROR_VERSION, bundle::k_format, bundle::k_inventory_format, store::k_index_format,
                       store::k_cache_format);
}

} // namespace mirror::tool
