#include "machine.hpp"

#include "mirror/client/env/lasting.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "sh_script.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

constexpr std::string_view k_apt_file = "/etc/apt/apt.conf.d/99mirror";
constexpr std::string_view k_machine_folder = "/etc/mirror-client";

/// The variables that need no file but the trusted roots, which are in `roots`.
std::vector<Variable> plain_variables(const Setup& setup, const std::string& roots) {
    std::vector<Variable> variables;
    for (const auto& variable : setup.variables) {
        if (variable.value == in_folder(k_roots_name)) {
            variables.push_back({variable.name, roots});
        } else if (!variable.value.empty() && variable.separator.empty() &&
                   !util::contains(variable.value, k_folder)) {
            variables.push_back(variable);
        }
    }
    return variables;
}

std::string system_roots() {
    for (const auto& file : tls::system_root_files()) {
        if (std::error_code ignored; fs::exists(file, ignored)) {
            return file;
        }
    }
    return tls::system_root_files().front();
}

constexpr std::string_view k_system_heading =
    R"sh(# Save this as /etc/profile.d/mirror.sh, readable by all. It points login shells at {server}.
{warning}# Then, as root, run: sh /etc/profile.d/mirror.sh install
# That makes the system trust the mirror's authority, writes {folder}, sets apt up, and adds the proxy to
# /etc/environment for cron jobs, sudo and ssh commands. Services need `mirror env --for systemd` too.
# To take it all back, and delete this file: sh /etc/profile.d/mirror.sh remove
)sh";

// The folders of authorities are Debian's and Alpine's, Red Hat's, SUSE's and Arch's.
constexpr std::string_view k_system_commands =
    R"sh(case ${{0##*/}}:${{1-}} in *mirror*.sh:install | *mirror*.sh:remove)
set -e
[ -w /etc ] || {{ echo "mirror: only root can change /etc. Run this with sudo." >&2; exit 1; }}
umask 022
_mirror_umask=022 _mirror_folder={folder}/{name}
unset APT_CONFIG SYSTEM_WGETRC MIRROR_UNDO
PATH=$PATH:/usr/sbin:/sbin
rm -rf {folder} {apt_file}
[ ! -f /etc/environment ] || sed -i '/^# mirror: start$/,/^# mirror: end$/d' /etc/environment
_mirror_anchors=/usr/local/share/ca-certificates
for _mirror_base in /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors /etc/ca-certificates/trust-source/anchors; do
    [ ! -d "$_mirror_base" ] || _mirror_anchors=$_mirror_base
done
_mirror_trust() {{
    if command -v update-ca-trust >/dev/null; then
        update-ca-trust
    elif command -v update-ca-certificates >/dev/null; then
        update-ca-certificates "$@" >/dev/null
    else
        echo "mirror: the system has no store of authorities. Installing ca-certificates makes one." >&2
    fi
}}
if [ -e "$_mirror_anchors/mirror.crt" ]; then
    rm "$_mirror_anchors/mirror.crt"
    _mirror_trust -f
fi
if [ "$1" = remove ]; then
    rm -f /etc/profile.d/mirror.sh
    echo "This machine no longer uses the mirror, from each user's next login."
    exit
fi
_mirror_fill
_mirror_wrappers _mirror_install
mkdir -p "$_mirror_anchors"
cp "$_mirror_folder/{authority}" "$_mirror_anchors/mirror.crt"
_mirror_trust
# Java's own store has the public roots too.
for _mirror_base in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    [ ! -r "$_mirror_base" ] || ! grep -q mirror "$_mirror_base" || ln -sf "$_mirror_base" "$_mirror_folder/{truststore}"
done
[ ! -d /etc/apt/apt.conf.d ] || printf %s {apt} >{apt_file}
[ ! -s /etc/environment ] || [ -z "$(tail -c 1 /etc/environment)" ] || echo >>/etc/environment
printf %s {environment} >>/etc/environment
echo "This machine uses the mirror at {server}, from each user's next login."
exit
esac
)sh";

} // namespace

std::string for_apt(const Setup& setup) {
    auto text = fmt::format(R"(# Save this as {0}, readable by all. It names itself.
{2}Acquire::http::Proxy "{1}";
Acquire::https::Proxy "{1}";
Acquire::https::CaInfo "{0}";
)",
                            k_apt_file, setup.proxy(), login_warning(setup, "#")) +
                apt_index_settings(setup, "");
    for (const auto& host : setup.unproxied_hosts()) {
        if (!util::contains(host, ":")) { // Apt's names cannot hold an IPv6 address.
            text += fmt::format(R"(Acquire::http::Proxy::{0} "DIRECT";
Acquire::https::Proxy::{0} "DIRECT";
Acquire::https::{0}::CaInfo "/etc/ssl/certs/ca-certificates.crt";
)",
                                host);
        }
    }
    // The certificate goes in this file, because apt downloads as a user who cannot read home folders.
    return text + fmt::format("/*\n{}*/\n", tls::to_pem(setup.authority));
}

std::string for_systemd(const Setup& setup) {
    auto text = fmt::format(
        R"(# Save this as /etc/systemd/system/NAME.service.d/mirror.conf, for the service NAME. For every service,
# save it in /etc/systemd/system/service.d/, but not on the mirror's own server. Then run
# `systemctl daemon-reload`, and restart the service.
{}# The system must trust the authority below. `mirror env --for system` sees to that, and so does this:
#   sed -n 's/^#| //p' mirror.conf >/usr/local/share/ca-certificates/mirror.crt && update-ca-certificates
# On Red Hat systems, write it to /etc/pki/ca-trust/source/anchors/ and run update-ca-trust.
[Service]
)",
        setup.login ? "# It holds a password, which `systemctl show` shows to every user.\n" : "");
    auto variables = plain_variables(setup, system_roots());
    variables.push_back(
        {"GIT_CONFIG_PARAMETERS", as_parameters(git_through_proxy(setup, SshFetches::rewritten))});
    variables.push_back({"JAVA_TOOL_OPTIONS",
                         fmt::format("{} {}", k_maven_options, util::join(java_proxy_options(setup), " "))});
    for (const auto& variable : variables) {
        text += fmt::format("Environment=\"{}={}\"\n", variable.name,
                            util::replace_all(variable.value, "%", "%%"));
    }
    return fmt::format("{}\n#| {}\n", text,
                       util::replace_all(util::trim(tls::to_pem(setup.authority)), "\n", "\n#| "));
}

std::string for_system(const Setup& setup) {
    const auto folder = fmt::format("{}/{}", k_machine_folder, setup.folder_name());
    std::string environment = "# mirror: start\n";
    for (const auto& variable : plain_variables(setup, fmt::format("{}/{}", folder, k_roots_name))) {
        environment += fmt::format("{}={}\n", variable.name, variable.value);
    }
    return fmt::format(k_system_heading, fmt::arg("server", setup.server),
                       fmt::arg("folder", k_machine_folder), fmt::arg("warning", login_warning(setup, "#"))) +
           sh_functions(setup, false) +
           fmt::format(k_system_commands, fmt::arg("server", setup.server),
                       fmt::arg("folder", k_machine_folder), fmt::arg("name", setup.folder_name()),
                       fmt::arg("authority", k_authority_name), fmt::arg("truststore", k_truststore_name),
                       fmt::arg("apt_file", k_apt_file), fmt::arg("apt", util::shell_quote(for_apt(setup))),
                       fmt::arg("environment", util::shell_quote(environment + "# mirror: end\n"))) +
           sh_set_up(setup, folder, fmt::format("[ -r {} ]", sh_word(in_folder(k_truststore_name))));
}

} // namespace mirror::env
