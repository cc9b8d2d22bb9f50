#include "completions.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

constexpr std::string_view k_fish_functions =
    R"fish(# fish completion for mirror, from `mirror completions fish`.

# Prints the command that has been typed, or fails.
function __mirror_command
    set -l words (commandline -opc)
    set -e words[1]
    while string match -q -- '-*' "$words[1]"
        test "$words[1]" = --store; and set -e words[1]
        set -e words[1]
    end
    set -q words[1]; and echo $words[1]
end

# True within that command's own arguments.
function __mirror_in
    set -l typed (__mirror_command)
    test "$typed" = "$argv[1]"; and not contains -- -- (commandline -opc)
end

function __mirror_past_dashes
    contains -- (__mirror_command; or echo) $argv; and contains -- -- (commandline -opc)
end

function __mirror_program
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    set -l current (commandline -ct)
    complete -C (string join ' ' -- (string escape -- $words) "$current")
end

function __mirror_snapshots
    set -l words (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l store (string replace -f -r -- '^--store=' '' $words)
    if set -l position (contains -i -- --store $words)
        set store $words[(math $position + 1)]
    end
    $words[1] completions --snapshots --store "$store[-1]" 2>/dev/null
end

complete -c mirror -e
complete -c mirror -f
)fish";

std::string fish_quoted(std::string_view text) {
    return '\'' + util::replace_all(util::replace_all(text, "\\", "\\\\"), "'", "\\'") + '\'';
}

std::string fish_offer(const Argument& argument) {
    auto words = argument.choices;
    if (argument.offer == Argument::Offer::folders) {
        words.emplace_back("(__fish_complete_directories (commandline -ct))");
    } else if (argument.offer == Argument::Offer::snapshots) {
        words.emplace_back("(__mirror_snapshots)");
    }
    return (argument.offer == Argument::Offer::files ? " -F" : " -f") +
           (words.empty() ? "" : " -a " + fish_quoted(util::join(words, " ")));
}

std::string fish_rules(const std::string& command, const Syntax& syntax) {
    const auto start = "complete -c mirror -n " + fish_quoted(util::trim("__mirror_in " + command));
    auto rules = start + " -s h -l help -d 'Show the flags and examples'\n";
    for (const auto& argument : syntax.arguments()) {
        if (argument.is_positional()) {
            rules += start + fish_offer(argument) + '\n';
        } else {
            rules += fmt::format(
                "{}{} -l {}{} -d {}\n", start,
                argument.letter.empty() ? "" : " -s " + argument.letter.substr(1), argument.name.substr(2),
                argument.is_set == nullptr ? " -r" + fish_offer(argument) : "", fish_quoted(argument.help));
        }
    }
    return rules;
}

} // namespace

std::string fish_completions(const Catalog& catalog) {
    auto script = std::string(k_fish_functions) + fish_rules("", catalog.syntax);
    for (const auto& listing : catalog.listings) {
        script += fmt::format("\ncomplete -c mirror -n __mirror_in -a {} -d {}\n{}", listing.name,
                              fish_quoted(listing.summary), fish_rules(listing.name, listing.syntax));
        if (listing.command->runs_a_program()) {
            script += fmt::format("complete -c mirror -n '__mirror_past_dashes {}' -a '(__mirror_program)'\n",
                                  listing.name);
        }
    }
    return script;
}

} // namespace mirror::tool
