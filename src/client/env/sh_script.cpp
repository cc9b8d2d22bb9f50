// Writes a Setup as a script for sh.

#include "sh_script.hpp"

#include "mirror/client/env/lasting.hpp"
#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/truststore.hpp"
#include "mirror/client/env/undo.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

constexpr std::string_view k_sh_helpers = R"sh(_mirror_content() { # DESTINATION TEXT BASE...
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
_mirror_own() { # VALUE EARLIER-VALUE
    case ${MIRROR_UNDO:+set}:$1 in set:"${MIRROR_CLIENT_FOLDER-}"/*) shift ;; esac
    printf %s "$1"
}
_mirror_append() { # NAME SEPARATOR TEXT
    eval "_mirror_text=\$2\${$1-}\$2 _mirror_line=\$2\${MIRROR_ADDED_$1:-\$3}\$2"
    case $_mirror_text in *"$_mirror_line"*)
        _mirror_text=${_mirror_text%%"$_mirror_line"*}$2${_mirror_text#*"$_mirror_line"}
    esac
    _mirror_text=${_mirror_text#"$2"} _mirror_text=${_mirror_text%"$2"}
    export "$1=${_mirror_text:+$_mirror_text$2}$3" "MIRROR_ADDED_$1=$3"
}
_mirror_install() ( # FOLDER NAME PROGRAM TEXT
    umask "$_mirror_umask"
    # It gets its name only once it can run, as other shells may have the folder on their PATH.
    command mkdir -p "$1" && printf '%s' "$4" >|"$1/.$$" && command chmod +x "$1/.$$" &&
        command mv -f "$1/.$$" "$1/$2" && [ -x "$1/$2" ]
)
_mirror_wrap() { # FOLDER NAME PROGRAM TEXT
    case $1 in *:*) return 0 ;; esac
    [ -n "$(_mirror_real "$3")" ] || return 0
    if { [ -n "$_mirror_is_ready" ] && [ -x "$1/$2" ]; } || _mirror_install "$@" 2>/dev/null; then
        export PATH="$1:${PATH:-/usr/local/bin:/usr/bin:/bin}"
    else
        echo "mirror: cannot make a program in $1, so $3 may not use the mirror." \
            "That takes mkdir, chmod, mv, and an XDG_CACHE_HOME where programs may run." >&2
    fi
}
)sh";

// `write_user_files` chooses in the same way.
constexpr std::string_view k_sh_choose = R"sh(_mirror_choose() { # NAME
    for _mirror_folder in "${XDG_CACHE_HOME-}" "${HOME:+$HOME/.cache}"; do
        case $_mirror_folder in *\'*) continue ;; /*) ;; *) continue ;; esac
        _mirror_folder=$_mirror_folder/mirror/$1
        _mirror_fill 2>/dev/null && return
    done
    _mirror_folder=${MIRROR_CLIENT_FOLDER-}
    case $_mirror_folder in */mirror-"$1".??????)
        [ -O "$_mirror_folder" ] && [ ! -L "$_mirror_folder" ] && _mirror_fill 2>/dev/null && return
    esac
    for _mirror_folder in "${TMPDIR-}" /tmp /var/tmp; do
        case $_mirror_folder in *\'*) continue ;; /*) ;; *) continue ;; esac
        _mirror_folder=$(command mktemp -d "$_mirror_folder/mirror-$1.XXXXXX" 2>/dev/null) &&
            _mirror_fill 2>/dev/null || continue
        echo "mirror: there is no cache folder to write to, so the set-up is in $_mirror_folder." \
            "A job on another machine must set itself up." >&2
        return
    done
    echo "mirror: there is no folder for the set-up. Set XDG_CACHE_HOME to one that you may write to." >&2
    false
}
)sh";

constexpr std::string_view k_sh_clean_up =
    R"sh(unset -f _mirror_content _mirror_write _mirror_own _mirror_append _mirror_install _mirror_wrap \
    _mirror_real _mirror_fill _mirror_wrappers _mirror_choose
unset _mirror_folder _mirror_is_ready _mirror_umask _mirror_server _mirror_text _mirror_base _mirror_line \
    _mirror_name _mirror_rest
)sh";

std::string sh_assignments(const Setup& setup) {
    std::string script;
    for (const auto& variable : setup.variables) {
        if (variable.value.empty()) {
            script += fmt::format("unset {}\n", variable.name);
        } else if (variable.separator.empty()) {
            script += fmt::format("export {}={}\n", variable.name, sh_word(variable.value));
        } else {
            script += fmt::format("_mirror_append {} '{}' {}\n", variable.name, variable.separator,
                                  sh_word(variable.value));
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
)sh",
                       util::shell_quote(setup.proxy()), k_git_site_proxies, sh_assignments(setup),
                       k_condarc_name);
}

/// A command that prints any bytes.
std::string sh_print(std::string_view bytes) {
    std::string format;
    for (const char c : bytes) {
        format +=
            util::is_alnum(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return fmt::format("printf '{}'", format);
}

/// The URL goes through a pipe, where other users cannot see its login.
std::string sh_fetch(const Setup& setup, std::string_view page) {
    return fmt::format("echo 'url = \"{}/{}\"' | curl -q -fsS -g --noproxy '*' -K -",
                       setup.server_with_login(), page);
}

std::string sh_write_file(const ConfigFile& file) {
    auto step = fmt::format("_mirror_write {0} _mirror_content {0} {1}", sh_word(in_folder(file.name)),
                            sh_word(file.text));
    for (const auto& base : file.bases) {
        step +=
            base.starts_with('$')
                ? fmt::format(R"sh( "$(_mirror_own "${{{0}-}}" "${{MIRROR_WAS_{0}-}}")")sh", base.substr(1))
                : " " + sh_word(base);
    }
    return step;
}

std::string sh_fill_function(const Setup& setup, bool may_fetch) {
    auto make_folder = std::string(R"(command mkdir -p "$_mirror_folder")");
    auto truststore = sh_print(java_truststore({setup.authority}));
    if (may_fetch) {
        make_folder += fmt::format(" || {} --create-dirs -o {}", sh_fetch(setup, k_authority_name),
                                   sh_word(in_folder(k_authority_name)));
        truststore = fmt::format("{} || {}", sh_fetch(setup, k_truststore_name), truststore);
    }
    util::Strings steps = {fmt::format("{{ {}; }}", make_folder), R"([ -O "$_mirror_folder" ])",
                           sh_write_file({std::string(k_authority_name), tls::to_pem(setup.authority)})};
    for (const auto& file : setup.files) {
        steps.push_back(sh_write_file(file));
    }
    // This is last, so a folder that has it is whole.
    steps.push_back(
        fmt::format("_mirror_write {} _mirror_truststore", sh_word(in_folder(k_truststore_name))));
    return fmt::format("_mirror_fill() (\n_mirror_truststore() {{ {}; }}\numask \"$_mirror_umask\"\n{}\n)\n",
                       truststore, util::join(steps, " &&\n"));
}

} // namespace

std::string sh_word(std::string_view text) {
    util::Strings pieces;
    for (auto halves = util::cut(text, k_folder);; halves = util::cut(halves.after, k_folder)) {
        pieces.push_back(halves.before.empty() ? "" : util::shell_quote(halves.before));
        if (!halves.found) {
            return util::join(pieces, "\"$_mirror_folder\"");
        }
    }
}

std::string sh_functions(const Setup& setup, bool may_fetch) {
    std::string wrappers;
    for (const auto& wrapper : setup.wrappers) {
        wrappers += fmt::format("\"$1\" {} {} {} {} &&\n", sh_word(wrapper.folder()), wrapper.name,
                                wrapper.program, sh_word(wrapper.text));
    }
    return fmt::format("_mirror_umask={}\n{}{}{}{}_mirror_wrappers() {{\n{}:\n}}\n",
                       setup.login ? "077" : "$(umask)", k_sh_helpers, k_find_real_function, k_sh_choose,
                       sh_fill_function(setup, may_fetch), wrappers);
}

std::string sh_set_up(const Setup& setup, const std::string& folder, std::string_view is_ready) {
    return fmt::format(R"sh(_mirror_folder={0} _mirror_is_ready=yes
if {1} || {{ _mirror_is_ready= && _mirror_choose {2}; }}
then
{3}{4}_mirror_wrappers _mirror_wrap
{5}else
{5}false
fi
)sh",
                       util::shell_quote(folder), is_ready, setup.folder_name(), sh_undo(setup).save,
                       sh_override_user_proxies(setup), k_sh_clean_up);
}

std::string sh_bootstrap(const Setup& setup) {
    return fmt::format("# Points this shell at the mirror: eval \"$(curl -fsS {}{}/env.sh)\"\n{}{}{}",
                       setup.login ? "-u NAME " : "", setup.server, login_warning(setup, "#"),
                       sh_functions(setup, true), sh_set_up(setup, "", "false"));
}

std::string sh_exports(const Setup& setup, const std::string& folder) {
    // On another machine, someone else may have made a folder of that name.
    const auto is_ready = fmt::format("[ -O {0} ] && [ ! -L {0} ] && [ -r {1} ]", sh_word(k_folder),
                                      sh_word(in_folder(k_truststore_name)));
    return fmt::format("# Points this shell at the mirror, {}.\n{}{}{}", setup.server,
                       login_warning(setup, "#"), sh_functions(setup, false),
                       sh_set_up(setup, folder, is_ready));
}

} // namespace mirror::env
