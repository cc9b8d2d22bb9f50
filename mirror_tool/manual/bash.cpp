#include "completions.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

constexpr std::string_view k_bash_script =
    R"bash(# bash completion for mirror, from `mirror completions bash`.

# Sets `flags` to those of the command $1.
_mirror_flags() {
    case $1 in
@FLAGS@    esac
}

# Sets `offer` and `choices` for the flag $2 of the command $1, or with "-" for its positional argument.
# Fails if that takes no value.
_mirror_value() {
    case "$1 $2" in
@VALUES@    *) return 1 ;;
    esac
}

# Prints, quoted, the names in the store $2 that start with $3. A bundle chooses its own name, so they must
# not go through `compgen -W`, which would run any command in them.
_mirror_snapshots() {
    local store=${2//[\\\"\']/} name
    "${1/#\~\//$HOME/}" completions --snapshots --store "${store/#\~\//$HOME/}" 2>/dev/null |
        while IFS= read -r name; do
            printf -v name %q "$name"
            [[ $name == "$3"* ]] && printf '%s\n' "$name"
        done
}

# Completes the words after the two dashes, which are COMP_WORDS[$1], as a command line of their own.
_mirror_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset $(($1 + 1))
    elif ((COMP_CWORD == $1 + 1)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_mirror() {
    local current=$2 line=${COMP_LINE:0:COMP_POINT} words=() dashes='' i word rest
    # Bash splits words at "=" and ":" too. Put those together again.
    for ((i = 0; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        rest=${line#"${line%%[![:space:]]*}"}
        if ((i > 0)) && [[ $rest == "$line" ]]; then words[-1]+=$word; else words+=("$word"); fi
        line=${rest#"$word"}
        [[ $word == -- && ! $dashes ]] && ((i < COMP_CWORD)) && dashes=$i
    done

    local command='' flag='' store='' flags='' offer='' choices=''
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ $flag ]]; then
            [[ $flag == --store ]] && store=$word
            flag=''
        elif [[ $word == --store=* ]]; then
            store=${word#*=}
        elif [[ $word == -?* ]]; then
            _mirror_value "$command" "$word" && flag=$word
        elif [[ ! $command ]]; then
            command=$word
        fi
    done
    if [[ $dashes && " @RUNNERS@ " == *" $command "* ]]; then
        _mirror_program "$dashes" "$current"
        return
    fi

    offer='' choices=''
    [[ ! $flag && ${words[-1]} == --*=* ]] && flag=${words[-1]%%=*}
    if [[ $flag ]]; then
        _mirror_value "$command" "$flag"
    elif [[ $current == -* ]] || ! _mirror_value "$command" -; then
        _mirror_flags "$command"
        choices=$flags
    fi
    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$current"
        [[ $offer == snapshots ]] && _mirror_snapshots "$1" "$store" "$current"
        [[ $offer == files ]] && compgen -f -- "$current"
        [[ $offer == folders ]] && compgen -d -- "$current"
    )
    [[ $offer == files || $offer == folders ]] && compopt -o filenames
    return 0
}

complete -F _mirror mirror
)bash";

std::string_view bash_offer(Argument::Offer offer) {
    switch (offer) {
    case Argument::Offer::files:
        return "files";
    case Argument::Offer::folders:
        return "folders";
    case Argument::Offer::snapshots:
        return "snapshots";
    default:
        return "nothing";
    }
}

std::string bash_flag_case(const std::string& command, const Syntax& syntax, bool runs_a_program) {
    util::Strings flags;
    for (const auto& argument : syntax.arguments()) {
        if (!argument.is_positional()) {
            flags.push_back(argument.name);
        }
    }
    return fmt::format("    '{}') flags='{} --help{}' ;;\n", command, util::join(flags, " "),
                       runs_a_program ? " --" : "");
}

std::string bash_value_cases(const std::string& command, const Syntax& syntax) {
    std::string cases;
    for (const auto& argument : syntax.arguments()) {
        if (argument.is_set == nullptr) {
            cases += fmt::format(
                "    '{} {}'{}) offer={} choices='{}' ;;\n", command,
                argument.is_positional() ? "-" : argument.name,
                argument.letter.empty() ? "" : fmt::format(" | '{} {}'", command, argument.letter),
                bash_offer(argument.offer), util::join(argument.choices, " "));
        }
    }
    return cases;
}

} // namespace

std::string bash_completions(const Catalog& catalog) {
    auto flags = bash_flag_case("", catalog.syntax, false);
    auto values = fmt::format("    ' -') offer=nothing choices='{}' ;;\n", util::join(command_names(), " ")) +
                  bash_value_cases("", catalog.syntax);
    util::Strings runners;
    for (const auto& listing : catalog.listings) {
        flags += bash_flag_case(listing.name, listing.syntax, listing.command->runs_a_program());
        values += bash_value_cases(listing.name, listing.syntax);
        if (listing.command->runs_a_program()) {
            runners.push_back(listing.name);
        }
    }
    const auto script =
        util::replace_all(util::replace_all(k_bash_script, "@FLAGS@", flags), "@VALUES@", values);
    return util::replace_all(script, "@RUNNERS@", util::join(runners, " "));
}

} // namespace mirror::tool
