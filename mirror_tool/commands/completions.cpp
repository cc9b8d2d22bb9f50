#include "mirror/store/store.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <array>

// Each script has the whole catalog built in, and runs the program only to list snapshots.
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

/// In the order of Argument::Completion.
constexpr std::array k_bash_offers = {"nothing", "files", "folders", "snapshots"};

std::string bash_flag_case(const std::string& command, const Syntax& syntax) {
    return fmt::format("    '{}') flags='{} --help{}' ;;\n", command, util::join(syntax.flag_names(), " "),
                       syntax.runs_a_program ? " --" : "");
}

std::string bash_value_cases(const std::string& command, const Syntax& syntax) {
    std::string cases;
    for (const auto& argument : syntax.arguments) {
        if (argument.is_set == nullptr) {
            cases += fmt::format(
                "    '{} {}'{}) offer={} choices='{}' ;;\n", command,
                argument.is_positional() ? "-" : argument.name,
                argument.letter.empty() ? "" : fmt::format(" | '{} {}'", command, argument.letter),
                k_bash_offers.at(static_cast<std::size_t>(argument.completion)),
                util::join(argument.choices, " "));
        }
    }
    return cases;
}

std::string bash_completions(const Catalog& catalog) {
    auto flags = bash_flag_case("", catalog.syntax);
    auto values = fmt::format("    ' -') offer=nothing choices='{}' ;;\n", util::join(command_names(), " ")) +
                  bash_value_cases("", catalog.syntax);
    util::Strings runners;
    for (const auto& info : catalog.commands) {
        flags += bash_flag_case(info.name, info.syntax);
        values += bash_value_cases(info.name, info.syntax);
        if (info.syntax.runs_a_program) {
            runners.push_back(info.name);
        }
    }
    const auto script =
        util::replace_all(util::replace_all(k_bash_script, "@FLAGS@", flags), "@VALUES@", values);
    return util::replace_all(script, "@RUNNERS@", util::join(runners, " "));
}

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
    if (argument.completion == Argument::Completion::folders) {
        words.emplace_back("(__fish_complete_directories (commandline -ct))");
    } else if (argument.completion == Argument::Completion::snapshots) {
        words.emplace_back("(__mirror_snapshots)");
    }
    return (argument.completion == Argument::Completion::files ? " -F" : " -f") +
           (words.empty() ? "" : " -a " + fish_quoted(util::join(words, " ")));
}

std::string fish_rules(const std::string& command, const Syntax& syntax) {
    const auto start = "complete -c mirror -n " + fish_quoted(util::trim("__mirror_in " + command));
    auto rules = start + " -s h -l help -d 'Show the flags and examples'\n";
    for (const auto& argument : syntax.arguments) {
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

std::string fish_completions(const Catalog& catalog) {
    auto script = std::string(k_fish_functions) + fish_rules("", catalog.syntax);
    for (const auto& info : catalog.commands) {
        script += fmt::format("\ncomplete -c mirror -n __mirror_in -a {} -d {}\n{}", info.name,
                              fish_quoted(info.summary), fish_rules(info.name, info.syntax));
        if (info.syntax.runs_a_program) {
            script += fmt::format("complete -c mirror -n '__mirror_past_dashes {}' -a '(__mirror_program)'\n",
                                  info.name);
        }
    }
    return script;
}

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
    switch (argument.completion) {
    case Argument::Completion::files:
        return argument.choices.empty()
                   ? "_files"
                   : fmt::format(R"( _alternative "names:name:{}" files:file:_files)", choices);
    case Argument::Completion::folders:
        return "_files -/";
    case Argument::Completion::snapshots:
        return "_mirror_snapshots";
    default:
        return argument.choices.empty() ? " " : choices;
    }
}

/// The words for _arguments, each on a line of its own.
std::string zsh_specifications(const Syntax& syntax, std::string_view indent) {
    util::Strings specifications = {"(- *)--help[Show the flags and examples]"};
    for (const auto& argument : syntax.arguments) {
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

std::string zsh_completions(const Catalog& catalog) {
    std::string commands;
    std::string cases;
    for (const auto& info : catalog.commands) {
        commands += fmt::format("        {}\n", util::shell_quote(info.name + ':' + info.summary));
        cases += fmt::format("    {})\n        {}_arguments{}\n        ;;\n", info.name,
                             info.syntax.runs_a_program ? "_mirror_program || " : "",
                             zsh_specifications(info.syntax, "            "));
    }
    const auto script =
        util::replace_all(util::replace_all(k_zsh_script, "@COMMANDS@", commands), "@CASES@", cases);
    return util::replace_all(script, "@LEADING@", zsh_specifications(catalog.syntax, "        "));
}

void print_snapshot_names(const util::Path& root) {
    for (const auto& slot : store::peek_slots(root)) { // Pressing Tab must not make or migrate a store.
        if (store::is_named(slot)) {
            print_line(slot);
        }
    }
}

class Completions : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add_choice("SHELL", m_shell, {"bash", "zsh", "fish"}, "bash, zsh or fish");
        syntax.add_flag("--snapshots", m_snapshots, "Print the snapshots' names instead, as the scripts ask");
        syntax.has_json_flag = false;
        syntax.examples = {"source <(mirror completions bash)  # in ~/.bashrc",
                           "source <(mirror completions zsh)   # in ~/.zshrc, after compinit",
                           "mirror completions fish > ~/.config/fish/completions/mirror.fish"};
    }

    int run(const Invocation& invocation) override {
        if (m_snapshots) {
            print_snapshot_names(invocation.store_root());
            return k_exit_done;
        }
        if (m_shell.empty()) {
            throw usage_error("`mirror completions` needs SHELL", "Choose from: bash, zsh, fish.");
        }
        const Catalog catalog;
        print_bytes(m_shell == "bash"  ? bash_completions(catalog)
                    : m_shell == "zsh" ? zsh_completions(catalog)
                                       : fish_completions(catalog));
        return k_exit_done;
    }

private:
    std::string m_shell;
    bool m_snapshots = false;
};

} // namespace

std::unique_ptr<Command> make_completions() {
    return std::make_unique<Completions>();
}

} // namespace mirror::tool
