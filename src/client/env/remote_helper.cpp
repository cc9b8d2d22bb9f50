#include "remote_helper.hpp"

#include "mirror/address/git_rewrite.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// Under this name, whatever allows or forbids ssh, such as GIT_ALLOW_PROTOCOL, holds for the helper too.
constexpr std::string_view k_helper_name = "git-remote-ssh";

// Git passes the remote's name, and then "=" and the URL as the user wrote it.
constexpr std::string_view k_helper = R"sh(_m_url=${2#=} _m_port=
case $_m_url in
git@*)
    _m_http=$_m_scp${_m_url#git@} _m_login=${_m_url%%:*} _m_path=${_m_url#*:}
    case $_m_url in git@\[*) _m_login=${_m_url%%\]:*}] _m_path=${_m_url#*\]:} ;; esac
    ;;
*)
    _m_http=$_m_ssh${_m_url#*://} _m_rest=${_m_url#*://} _m_plain=
    while case $_m_rest in *%[0-9A-Fa-f][0-9A-Fa-f]*) ;; *) false ;; esac; do
        _m_before=${_m_rest%%\%[0-9A-Fa-f][0-9A-Fa-f]*} _m_rest=${_m_rest#"$_m_before"?}
        _m_plain=$_m_plain$_m_before$(printf "\\$(printf %o "0x${_m_rest%"${_m_rest#??}"}")")
        _m_rest=${_m_rest#??}
    done
    _m_plain=$_m_plain$_m_rest _m_login=${_m_plain%%/*} _m_path=/${_m_plain#*/}
    case $_m_path in /~*) _m_path=${_m_path#/} ;; esac
    case $_m_login in *\]) ;; *:*) _m_port=${_m_login##*:} _m_login=${_m_login%:*} ;; esac
    ;;
esac
case $_m_login in *\[*\]) _m_login=${_m_login%%\[*}${_m_login#*\[} _m_login=${_m_login%\]} ;; esac

# A submodule's URL is a stranger's text, and must not pass for an option.
_m_refuse() {
    printf 'mirror: %s is not a valid ssh URL.\n' "$_m_url" >&2
    exit 128
}
case $_m_login in '' | -*) _m_refuse ;; esac
case $_m_path in -*) _m_refuse ;; esac
case $_m_port in *[!0-9]*) _m_refuse ;; esac

_m_asks=yes _m_why=
_m_newline='
'
case $_m_newline$(git config --get-all "remote.$1.pushurl" 2>/dev/null)$_m_newline in
*"$_m_newline$_m_url$_m_newline"*) _m_asks= ;;
esac
for _m_host in $_m_direct; do
    case ${_m_login##*@} in "$_m_host" | *."$_m_host") _m_asks= ;; esac
done
if [ -n "$_m_asks" ] &&
    _m_why=$(printf 'list\n\n' | GIT_ASKPASS=true git -c credential.helper= remote-http "$1" "$_m_http" 2>&1 >/dev/null)
then
    exec git remote-http "$1" "$_m_http"
fi

while read -r _m_command _m_service || exit 0; do
    case $_m_command in
    capabilities) printf 'connect\n\n' ;;
    connect) echo && break ;;
    *) exit 0 ;;
    esac
done

# From here on it runs ssh as git would.
_m_program=${GIT_SSH_COMMAND:-$(git config --get core.sshCommand)}
[ -n "$_m_program" ] || _m_program=$(git rev-parse --sq-quote "${GIT_SSH:-ssh}")
_m_variant=${GIT_SSH_VARIANT:-$(git config --get ssh.variant)}
_m_version=$(git config --get protocol.version) ||
    case $(git version) in *' 1.'* | *' 2.'?.* | *' 2.1'?.* | *' 2.2'[0-5].*) ;; *) _m_version=2 ;; esac
_m_path=$(git rev-parse --sq-quote "$_m_path")
unset MIRROR_CLIENT_FOLDER $(git rev-parse --local-env-vars) # So the ssh wrapper does not ask the mirror again.
_m_run() { /bin/sh -c "$_m_program \"\$@\"" ssh "$@"; }
case ${_m_variant:-auto}:$_m_program in
plink:* | putty:* | auto:*plink*) set -- ${_m_port:+-P "$_m_port"} "$_m_login" ;;
*) set -- ${_m_port:+-p "$_m_port"} "$_m_login" ;;
esac
if [ "$_m_service $_m_version" = 'git-upload-pack 2' ] &&
    case ${_m_variant:-auto}:$_m_program in
    ssh:* | "auto: 'ssh'" | 'auto:ssh '*) ;;
    auto:*) _m_run -G "$@" </dev/null >/dev/null 2>&1 ;;
    *) false ;;
    esac
then
    export GIT_PROTOCOL=version=2
    set -- -o SendEnv=GIT_PROTOCOL "$@"
fi
_m_run "$@" "$_m_service$_m_path" && exit
_m_status=$?
[ -z "$_m_why" ] || printf 'mirror: ssh was used for %s, since the mirror did not give it: %s\n' \
    "$_m_url" "${_m_why##*fatal: }" >&2
exit "$_m_status"
)sh";

std::string helper_settings() {
    // From git 2.29, the alias finds the helper if it is not on PATH.
    auto text = fmt::format(R"([alias]
remote-ssh = "!/bin/sh \"$MIRROR_CLIENT_FOLDER/{}\""
)",
                            k_helper_name);
    // Git LFS cannot use a helper. It skips a key that has a "=", and so keeps to ssh and its wrapper.
    for (const auto* prefix : {"git@", "ssh://", "git+ssh://", "ssh+git://"}) {
        text +=
            fmt::format("[url \"ssh::={0}\"]\ninsteadOf = {0}\n[url \"{0}\"]\npushInsteadOf = {0}\n", prefix);
    }
    return text;
}

} // namespace

void add_remote_helper(Setup& setup) {
    const auto script =
        fmt::format("#!/bin/sh\n# Written by mirror. It fetches an ssh URL from the mirror, or else by ssh.\n"
                    "_m_direct='{}'\n_m_scp={}\n_m_ssh={}\n{}",
                    util::join(setup.unproxied_hosts(), " "), address::k_scp_rewrite.prefix,
                    address::k_ssh_rewrite.prefix, k_helper);
    setup.files.push_back({std::string(k_helper_settings_name), helper_settings()});
    setup.files.push_back({std::string(k_helper_name), script});
    setup.wrappers.push_back({std::string(k_helper_name), script, "git"});
}

} // namespace mirror::env
