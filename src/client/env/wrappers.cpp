#include "wrappers.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

// The scripts' variables start with "_m_", so that they overwrite none that the caller has exported.

constexpr std::string_view k_start = R"sh(_m_real=$(_mirror_real "$_m_name")
if [ -z "$_m_real" ]; then
    echo "mirror: $0 only wraps $_m_name, which is no longer on PATH. Put it back there." >&2
    exit 127
fi
[ -n "${MIRROR_CLIENT_FOLDER-}" ] || exec "$_m_real" "$@"
)sh";

constexpr std::string_view k_bazel = R"sh(
# Bazel 7 and 8 take a trust store from no variable.
_m_flag=--host_jvm_args=-Djavax.net.ssl.trustStore=$MIRROR_CLIENT_FOLDER/ca.jks
case ${1-} in
--version) exec "$_m_real" "$@" ;; # It must be alone.
--strict | --migrate | --print_env | --bisect=*) # Bazelisk's own must be first.
    _m_first=$1
    shift
    exec "$_m_real" "$_m_first" "$_m_flag" $_m_login_flag "$@"
    ;;
esac
exec "$_m_real" "$_m_flag" $_m_login_flag "$@"
)sh";

constexpr std::string_view k_maven = R"sh(
# Maven takes a proxy's login only from a settings file. The user's own still applies.
[ -f "$MIRROR_CLIENT_FOLDER/settings.xml" ] || exec "$_m_real" "$@"
for _m_word do
    case $_m_word in -gs* | --global-settings*) exec "$_m_real" "$@" ;; esac
done
exec "$_m_real" -gs "$MIRROR_CLIENT_FOLDER/settings.xml" "$@"
)sh";

// The variables go to sudo as NAME=VALUE, and not through env or sh, so that sudoers judges the real command.
constexpr std::string_view k_sudo = R"sh(
# Counts sudo's own options, and sees whether it will run anything.
_m_options=0 _m_runs= _m_other_mode= _m_may_ask=yes _m_is_value= _m_names_user=
for _m_word do
    if [ -n "$_m_is_value" ]; then
        _m_is_value=
    else
        case $_m_word in --u* | -u* | -[!-]*u*) _m_names_user=yes ;; esac
        case $_m_word in
        --) [ $# -eq $((_m_options + 1)) ] || _m_runs=yes; break ;;
        --ed* | --he* | --li* | --rem* | --v*) _m_other_mode=yes ;;
        --login | --sh*) _m_runs=yes ;;
        --as* | --non* | --res* | --st*) _m_may_ask= ;;
        --*=*) ;;
        --au* | --c* | --g* | --ho* | --login-* | --o* | --pro* | --ro* | --t* | --u*) _m_is_value=yes ;;
        --*) ;;
        -?*)
            _m_letters=${_m_word%%[aCcDgpRrTtUu]*} # What follows one of these is its value.
            [ ${#_m_word} -ne $((${#_m_letters} + 1)) ] || _m_is_value=yes
            case $_m_letters in *[ehKlVv]*) _m_other_mode=yes ;; *[is]*) _m_runs=yes ;; esac
            case $_m_letters in *[AknS]*) _m_may_ask= ;; esac
            ;;
        *) _m_runs=yes; break ;;
        esac
    fi
    _m_options=$((_m_options + 1))
done
[ -n "$_m_runs" ] && [ -z "$_m_other_mode$_m_is_value" ] || exec "$_m_real" "$@"

# Where this asks for the password, sudo remembers it for the command.
_m_rules=$(LC_ALL=C "$_m_real" -n -l 2>/dev/null </dev/null) ||
    if [ -n "$_m_may_ask" ] && (: </dev/tty) 2>/dev/null; then
        _m_rules=$(LC_ALL=C "$_m_real" -l) || exit
    fi
_m_newline='
'
case $_m_rules$_m_newline in
*" ALL$_m_newline"* | *" ALL,"* | *" SETENV:"* | *" setenv"*) ;;
*"may run the following"*)
    echo "mirror: sudo's rules let you pass no variables, so this command will not use the mirror." \
        "See \`mirror env --for\`." >&2
    exec "$_m_real" "$@"
    ;;
esac

# Sudo's secure_path would hide the wrappers from a command that runs sudo or bazel itself.
_m_path=
case $_m_rules in *secure_path=/*)
    _m_path=${_m_rules#*secure_path=}
    read _m_path <<END
${_m_path%%[,"$_m_newline"]*}
END
    for _m_wrapper in "$MIRROR_CLIENT_FOLDER"/mirror-wrappers/*; do
        case :$PATH: in *:"$_m_wrapper":*) _m_path=$_m_wrapper:$_m_path ;; esac
    done
    ;;
esac

# Git stops at a file that it may not read, and another user may not read the folder.
_m_include=" 'include.path=$MIRROR_CLIENT_FOLDER/gitconfig'"
case $_m_names_user:${GIT_CONFIG_PARAMETERS-} in yes:*"$_m_include"*)
    GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS%%"$_m_include"*}${GIT_CONFIG_PARAMETERS#*"$_m_include"}
esac

# Turns the list round once, to put the variables after the options and before any of the caller's own.
_m_others=$(($# - _m_options))
while [ $((_m_options -= 1)) -ge 0 ]; do
    set -- "$@" "$1"
    shift
done
for _m_variable in $_m_variables; do
    eval "_m_value=\${$_m_variable-}"
    [ -z "$_m_value" ] || set -- "$@" "$_m_variable=$_m_value"
done
[ -z "$_m_path" ] || set -- "$@" "PATH=$_m_path"
while [ $((_m_others -= 1)) -ge 0 ]; do
    set -- "$@" "$1"
    shift
done
exec "$_m_real" "$@"
)sh";

// Git runs `ssh OPTION... [USER@]HOST "git-upload-pack 'PATH'"` for a URL that no rewrite covers. Version 2
// of its protocol keeps no state, so each request can go to the daemon as a POST.
constexpr std::string_view k_ssh = R"sh(
_m_login= _m_command=
for _m_word do _m_login=$_m_command _m_command=$_m_word; done
case ${GIT_PROTOCOL-}/$_m_command in
*version=2*/"git-upload-pack '"*"'") _m_path=${_m_command#*\'} _m_path=${_m_path%\'} ;;
*/"git-lfs-authenticate "*" download") _m_path=${_m_command#* } _m_path=${_m_path% *} ;;
*/"git-lfs-transfer "*" download") _m_path=${_m_command#* } _m_path=${_m_path% *} ;;
*) exec "$_m_real" "$@" ;;
esac
case $_m_login/$_m_path in *[!A-Za-z0-9._~+@/-]*) exec "$_m_real" "$@" ;; esac
for _m_host in $_m_direct; do
    case ${_m_login##*@} in "$_m_host" | *."$_m_host") exec "$_m_real" "$@" ;; esac
done
case $_m_login in *@*) _m_url=$_m_scp$_m_login:$_m_path ;; *) _m_url=$_m_scp@$_m_login:$_m_path ;; esac

# As an argument, the proxy's login would show to other users.
_m_curl() { http_proxy=$_m_server no_proxy= NO_PROXY= curl -q -fsS -g -H 'Git-Protocol: version=2' "$@"; }
_m_reply=$(_m_curl "$_m_url/info/refs?service=git-upload-pack" 2>/dev/null </dev/null)
_m_reply=${_m_reply#*service=git-upload-pack?0000}
case $_m_reply in
'000eversion 2'*0000) ;;
*)
    echo "mirror: curl did not get $_m_login:$_m_path from the mirror, so ssh is tried instead." >&2
    exec "$_m_real" "$@"
    ;;
esac
case $_m_command in
git-lfs-transfer*) exit 1 ;; # Git LFS then asks for an http address.
git-lfs-authenticate*) printf '{"href": "%s"}\n' "${_m_url%.git}.git/info/lfs" && exit ;;
esac

printf %s "$_m_reply"
_m_request=
while _m_size=$(dd bs=1 count=4 2>/dev/null); do
    case $_m_size in
    0000)
        [ -n "$_m_request" ] || break
        printf %s0000 "$_m_request" | _m_curl --data-binary @- \
            -H 'Content-Type: application/x-git-upload-pack-request' "$_m_url/git-upload-pack" || exit
        _m_request=
        ;;
    0001) _m_request=$_m_request$_m_size ;;
    [0-9a-f][0-9a-f][0-9a-f][0-9a-f])
        # The dot keeps a last line break.
        _m_packet=$(dd bs=1 count=$((0x$_m_size - 4)) 2>/dev/null && echo .)
        _m_request=$_m_request$_m_size${_m_packet%.}
        ;;
    *) break ;;
    esac
done
)sh";

Wrapper make_wrapper(const std::string& name, std::string_view body) {
    return {name, fmt::format("#!/bin/sh\n# Written by mirror, so that {0} uses it.\n{1}_m_name={0}\n{2}{3}",
                              name, k_find_real_function, k_start, body)};
}

} // namespace

std::vector<Wrapper> make_wrappers(const Setup& setup) {
    util::Strings names = {"CONDARC"};
    for (const auto& variable : setup.variables) {
        names.push_back(variable.name);
    }
    const auto ssh =
        fmt::format("_m_server={}\n_m_direct='{}'\n_m_scp={}\n{}", util::shell_quote(setup.proxy()),
                    util::join(setup.unproxied_hosts(), " "), address::rewritten_scp_prefix(""), k_ssh);
    const auto bazel =
        fmt::format("_m_login_flag={}\n{}",
                    setup.login ? fmt::format("--host_jvm_args={}", k_java_basic_option) : "", k_bazel);
    std::vector<Wrapper> wrappers = {
        make_wrapper("bazel", bazel), make_wrapper("bazelisk", bazel), make_wrapper("ssh", ssh),
        make_wrapper("sudo", fmt::format("_m_variables='{}'\n{}", util::join(names, " "), k_sudo))};
    if (setup.login) {
        wrappers.push_back(make_wrapper("mvn", k_maven));
    }
    return wrappers;
}

} // namespace mirror::env
