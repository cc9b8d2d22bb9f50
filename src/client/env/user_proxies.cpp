#include "user_proxies.hpp"

#include "mirror/util/process.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::env {
namespace {

constexpr const char* k_git_site_proxies = R"(^http\..+\.proxy$)";

bool names_a_proxy(std::string_view pip_configuration) {
    const auto lines = util::split(pip_configuration, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        const auto delimiter = line.find_first_of("=:");
        return delimiter != std::string_view::npos && util::trim(line.substr(0, delimiter)) == "proxy" &&
               !util::trim(line.substr(delimiter + 1)).empty();
    });
}

/// Pip ignores no_proxy once it is given a proxy, so PIP_PROXY is only for those who have given it one
/// already.
bool pip_has_a_proxy(const util::Environment& environment) {
    const auto home = environment.get("HOME");
    const auto xdg = environment.get("XDG_CONFIG_HOME");
    const util::Strings files = {environment.get("PIP_CONFIG_FILE"),
                                 environment.get("VIRTUAL_ENV") + "/pip.conf",
                                 (xdg.empty() ? home + "/.config" : xdg) + "/pip/pip.conf",
                                 home + "/.pip/pip.conf",
                                 "/etc/pip.conf",
                                 "/etc/xdg/pip/pip.conf"};
    return std::any_of(files.begin(), files.end(), [](const auto& file) {
        return names_a_proxy(util::try_read_file(file).value_or(""));
    });
}

/// A setting for one site outranks http.proxy wherever that is given, so each must be overridden by name.
std::string git_site_overrides(const std::string& server, const util::Environment& environment) {
    if (!environment.find_program("git")) {
        return {};
    }
    const auto listing =
        util::run({{"git", "config", "--get-regexp", k_git_site_proxies}, environment}).output;
    std::map<std::string_view, std::string_view> proxies;
    for (const auto line : util::split(listing, '\n')) {
        const auto setting = util::cut(line, " ");
        proxies[setting.before] = setting.after;
    }
    std::string overrides;
    for (const auto& [key, proxy] : proxies) {
        if (key.ends_with(".proxy") && key.find_first_of("'=") == std::string_view::npos && proxy != server) {
            overrides += fmt::format("'{}={}' ", key, server);
        }
    }
    return overrides;
}

} // namespace

void override_user_proxies(Setup& setup, const util::Environment& environment) {
    for (auto& variable : setup.variables) {
        if (variable.name == "PIP_PROXY" && pip_has_a_proxy(environment)) {
            variable.value = setup.server;
        } else if (variable.name == "GIT_CONFIG_PARAMETERS") {
            variable.value.insert(0, git_site_overrides(setup.server, environment));
        }
    }
    // CONDARC names one file, and the user's own has more in it than a proxy.
    if (const auto own = environment.get("CONDARC"); own.empty() || own.ends_with(k_condarc_name)) {
        setup.variables.push_back({"CONDARC", in_folder(k_condarc_name)});
    }
}

std::string sh_override_user_proxies(const Setup& setup, const std::string& assignments) {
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
                       util::shell_quote(setup.server), k_git_site_proxies, assignments, k_condarc_name);
}

} // namespace mirror::env
