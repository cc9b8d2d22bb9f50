#include "completions.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

constexpr std::string_view k_zsh_script = R"zsh(#compdef mirror
# zsh completion for mirror, from `mirror completions zsh`.

_mirror_snapshots() {
    local store=${${words[(r)--store=*]#*=}:-${words[${words[(ie)--store]} + 1]:-$leading_store}} expl
    store=${(Q)store}
    local -a names
    names=(${(f)"$(${program/#\~\//$HOME/} completions --snapshots --store "${store/#\~\//$HOME/}" 2>/dev/null)"})
    _wanted snapshots expl snapshot compadd -a names
}

# Past two dashes, completes a command line of its own. Fails before them.
_mirror_program() {
    local dashes=${words[(ie)--]}
    ((dashes < CURRENT)) || return 1
    shift dashes words
    ((CURRENT -= dashes))
    _normal
    return 0
}

_mirror() {
    local program=${(Q)words[1]} curcontext=$curcontext state state_descr line leading_store
    local -A opt_args
    local -a summaries=(
@COMMANDS@    )
    _arguments -C@LEADING@ \
        '(-)1:command:->command' '(-)*::argument:->argument' && return
    leading_store=${opt_args[--store]}
    if [[ $state == command ]]; then
        _describe -t commands command summaries
        return
    fi
    case $words[1] in
@CASES@    esac
}

if [[ $funcstack[1] == _mirror ]]; then
    _mirror "$@"
else
    compdef _mirror mirror
fi
)zsh";

std::string zsh_escaped(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        escaped += util::contains("\\[]:$`", {&c, 1}) ? std::string{'\\', c} : std::string{c};
    }
    return escaped;
}

std::string zsh_action(const Argument& argument) {
    const auto choices = '(' + util::join(argument.choices, " ") + ')';
    switch (argument.offer) {
    case Argument::Offer::files:
        return argument.choices.empty()
                   ? "_files"
                   : fmt::format(R"( _alternative "names:name:{}" files:file:_files)", choices);
    case Argument::Offer::folders:
        return "_files -/";
    case Argument::Offer::snapshots:
        return "_mirror_snapshots";
    default:
        return argument.choices.empty() ? " " : choices;
    }
}

/// The words for _arguments, each on a line of its own.
std::string zsh_specifications(const Syntax& syntax, std::string_view indent) {
    util::Strings specifications = {"(- *)--help[Show the flags and examples]"};
    for (const auto& argument : syntax.arguments()) {
        const auto* repeat = argument.is_repeatable ? "*" : "";
        const auto help = '[' + zsh_escaped(argument.help) + ']';
        if (argument.is_positional()) {
            specifications.push_back(fmt::format("{}:{}:{}", repeat, argument.name, zsh_action(argument)));
            continue;
        }
        const bool has_value = argument.is_set == nullptr;
        const auto value =
            has_value ? fmt::format(":{}:{}", zsh_escaped(argument.value), zsh_action(argument)) : "";
        specifications.push_back(
            fmt::format("{}{}{}{}{}", repeat, argument.name, has_value ? "=" : "", help, value));
        if (!argument.letter.empty()) {
            specifications.push_back(
                fmt::format("{}{}{}{}{}", repeat, argument.letter, has_value ? "+" : "", help, value));
        }
    }
    std::string text;
    for (const auto& specification : specifications) {
        text += fmt::format(" \\\n{}{}", indent, util::shell_quote(specification));
    }
    return text;
}

} // namespace

std::string zsh_completions(const Catalog& catalog) {
    std::string commands;
    std::string cases;
    for (const auto& listing : catalog.listings) {
        commands += fmt::format("        {}\n", util::shell_quote(listing.name + ':' + listing.summary));
        cases += fmt::format("    {})\n        {}_arguments{}\n        ;;\n", listing.name,
                             listing.command->runs_a_program() ? "_mirror_program || " : "",
                             zsh_specifications(listing.syntax, "            "));
    }
    const auto script =
        util::replace_all(util::replace_all(k_zsh_script, "@COMMANDS@", commands), "@CASES@", cases);
    return util::replace_all(script, "@LEADING@", zsh_specifications(catalog.syntax, "        "));
}

} // namespace mirror::tool
