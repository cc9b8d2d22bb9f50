// Writes a Setup as a script for sh or fish.

#include "mirror/client/env/shell.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

constexpr std::string_view k_sh_functions = R"sh(_mirror_content() { # DESTINATION TEXT BASE...
    _mirror_self=$1 _mirror_text=$2
    shift 2
    for _mirror_base in "$@"; do
        if [ -r "$_mirror_base" ] && [ "$_mirror_base" != "$_mirror_self" ]; then
            while IFS= read -r _mirror_line || [ -n "$_mirror_line" ]; do
                printf '%s\n' "$_mirror_line"
            done <"$_mirror_base"
            break
        fi
    done
    printf '%s' "$_mirror_text"
}
_mirror_write() { # DESTINATION COMMAND...
    _mirror_file=$1
    shift
    # Other shells may be reading the file, from this machine or over NFS.
    if command -v mv >/dev/null; then
        "$@" >|"$_mirror_file.$$" && command mv -f "$_mirror_file.$$" "$_mirror_file"
    else
        "$@" >|"$_mirror_file"
    fi
}
)sh";

constexpr std::string_view k_path_function = R"sh(_mirror_first() { # FOLDER
    _mirror_path=:${PATH:-/usr/local/bin:/usr/bin:/bin}:
    case $_mirror_path in *:"$1":*) _mirror_path=${_mirror_path%%:"$1":*}:${_mirror_path#*:"$1":} ;; esac
    export PATH="$1${_mirror_path%:}"
    unset _mirror_path
}
)sh";

constexpr std::string_view k_wrap_function = R"sh(_mirror_wrap() { # FOLDER NAME TEXT
    case $1 in *:*) return 0 ;; esac
    [ -n "$(_mirror_real "$2")" ] || return 0
    # It gets its name only once it can run, as other shells may have the folder on their PATH.
    if { command mkdir -p "$1" && printf '%s' "$3" >|"$1/.$$" && command chmod 755 "$1/.$$" &&
        command mv -f "$1/.$$" "$1/$2"; } 2>/dev/null && [ -x "$1/$2" ]; then
        _mirror_first "$1"
    else
        echo "mirror: cannot make a program in $1, so $2 may not use the mirror." \
            "That takes mkdir, chmod, mv, and an XDG_CACHE_HOME where programs may run." >&2
    fi
}
)sh";

/// One shell word, in which the folder is the value of $_mirror_folder.
std::string sh_word(std::string_view text) {
    util::Strings pieces;
    for (auto halves = util::cut(text, k_folder);; halves = util::cut(halves.after, k_folder)) {
        pieces.push_back(halves.before.empty() ? "" : util::shell_quote(halves.before));
        if (!halves.found) {
            return util::join(pieces, "\"$_mirror_folder\"");
        }
    }
}

std::string sh_assignments(const Setup& setup) {
    std::string script;
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            script += fmt::format("unset {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("export {}={}\n", variable.name, sh_word(variable.value));
        } else {
            script += fmt::format(
                "case ${{{0}-}} in *{1}) ;; *) {0}=${{{0}:+\"${0}{2}\"}}{1} ;; esac\nexport {0}\n",
                variable.name, sh_word(variable.value), variable.separator);
        }
    }
    return script;
}

/// Surrounds the assignments with sh that overrides the proxies of git, conda and pip, as `fit_to_user` does.
std::string sh_override_user_proxies(const Setup& setup) {
    return fmt::format(R"sh(_mirror_server={0}
_mirror_text=$(command git config --get-regexp '{1}' 2>/dev/null | while read -r _mirror_key _mirror_line; do
    case $_mirror_key in (*\'* | *=*) continue ;; esac
    [ "$(command git config --get "$_mirror_key")" = "$_mirror_server" ] ||
        printf "'%s=%s' " "$_mirror_key" "$_mirror_server"
done) || :
[ -z "$_mirror_text" ] || GIT_CONFIG_PARAMETERS=${{GIT_CONFIG_PARAMETERS:+"$GIT_CONFIG_PARAMETERS "}}${{_mirror_text% }}
{2}case ${{CONDARC-}} in '' | *{3}) export CONDARC="$_mirror_folder/{3}" ;; esac
for _mirror_base in "${{PIP_CONFIG_FILE-}}" "${{VIRTUAL_ENV-}}/pip.conf" \
    "${{XDG_CONFIG_HOME:-${{HOME-}}/.config}}/pip/pip.conf" "${{HOME-}}/.pip/pip.conf" /etc/pip.conf /etc/xdg/pip/pip.conf; do
    [ -f "$_mirror_base" ] && [ -r "$_mirror_base" ] || continue
    while IFS=' 	=:' read -r _mirror_text _mirror_line || [ -n "$_mirror_text" ]; do
        case $_mirror_text=$_mirror_line in proxy=??*) export PIP_PROXY="$_mirror_server" ;; esac
    done <"$_mirror_base"
done
unset _mirror_server
)sh",
                       util::shell_quote(setup.server), k_git_site_proxies, sh_assignments(setup),
                       k_condarc_name);
}

std::string sh_install_wrappers(const Setup& setup) {
    auto script = fmt::format("{}{}{}", k_find_real_function, k_path_function, k_wrap_function);
    for (const auto& wrapper : setup.wrappers) {
        script += fmt::format("_mirror_wrap {} {} {}\n", sh_word(wrapper.folder()), wrapper.name,
                              sh_word(wrapper.text));
    }
    return script + "unset -f _mirror_real _mirror_first _mirror_wrap\n";
}

} // namespace

std::string sh_exports(const Setup& setup, const std::string& folder) {
    auto script = fmt::format("_mirror_folder={}\n{}", util::shell_quote(folder), sh_assignments(setup));
    if (!setup.wrappers.empty() && fits_on_path(folder)) {
        script += k_path_function;
        for (const auto& wrapper : setup.wrappers) {
            script += fmt::format("_mirror_first {}\n", sh_word(wrapper.folder()));
        }
        script += "unset -f _mirror_first\n";
    }
    return script + "unset _mirror_folder\n";
}

std::string sh_bootstrap(const Setup& setup) {
    auto script = fmt::format("# Points this shell at the mirror: eval \"$(curl -fsS {}/env.sh)\"\n{}",
                              setup.server, k_sh_functions);
    script +=
        fmt::format("_mirror_folder=${{XDG_CACHE_HOME:-$HOME/.cache}}/mirror/{}\n", setup.folder_name());
    const auto curl = [&](std::string_view arguments, std::string_view page) {
        return fmt::format("curl -q -fsS -g --noproxy '*' {}{}", arguments,
                           sh_word(fmt::format("{}/{}", setup.server, page)));
    };
    const auto path = [](std::string_view name) { return sh_word(in_folder(name)); };

    util::Strings steps = {
        curl(fmt::format("--create-dirs -o {} ", path("ca.pem")), "ca.pem"),
        fmt::format("_mirror_write {} {}", path(k_truststore_name), curl("", k_truststore_name))};
    for (const auto& file : setup.files) {
        auto step =
            fmt::format("_mirror_write {0} _mirror_content {0} {1}", path(file.name), sh_word(file.text));
        for (const auto& base : file.bases) {
            step +=
                base.starts_with('$') ? fmt::format(" \"${{{}-}}\"", base.substr(1)) : " " + sh_word(base);
        }
        // If the shell was set up before, its variable names our copy. Rewriting that would lose the base.
        if (!file.bases.empty() && file.bases[0].starts_with('$')) {
            step = fmt::format("{{ [ \"${{{0}-}}\" = {1} ] && [ -r {1} ] || {2}; }}", file.bases[0].substr(1),
                               path(file.name), step);
        }
        steps.push_back(step);
    }
    return script + fmt::format(R"sh(if {}
then
{}unset -f _mirror_content _mirror_write
unset _mirror_folder _mirror_file _mirror_self _mirror_text _mirror_base _mirror_line
else
echo "mirror: cannot set up $_mirror_folder. Set XDG_CACHE_HOME to a folder that you may write to." >&2
false
fi
)sh",
                                util::join(steps, " &&\n"),
                                sh_override_user_proxies(setup) + sh_install_wrappers(setup));
}

std::string fish_exports(const Setup& setup, const std::string& folder) {
    const auto word = [&](std::string_view text) {
        const auto plain = util::replace_all(text, k_folder, folder);
        return fmt::format("'{}'", util::replace_all(util::replace_all(plain, "\\", "\\\\"), "'", "\\'"));
    };
    std::string script;
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            // Erasing a universal variable would be permanent, so it is only hidden from programs.
            script += fmt::format("set -gu {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("set -gx {} {}\n", variable.name, word(variable.value));
        } else {
            script += fmt::format("string match -qr -- (string escape --style=regex -- {1})'$' \"${0}\"\n"
                                  "or set -gx {0} (string join -n -- {2} \"${0}\" {1})\n",
                                  variable.name, word(variable.value), word(variable.separator));
        }
    }
    for (const auto& wrapper : setup.wrappers) {
        if (fits_on_path(folder)) {
            script += fmt::format("set -gx PATH {0} (for _mirror_entry in $PATH; test $_mirror_entry = {0}; "
                                  "or echo $_mirror_entry; end)\n",
                                  word(wrapper.folder()));
        }
    }
    return script + "set -e _mirror_entry\ntrue\n";
}

} // namespace mirror::env
