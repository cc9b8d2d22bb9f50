#include "mirror/client/env/user_environment.hpp"

#include "mirror/client/env/undo.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/process.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::env {
namespace {

util::Strings search_path(const util::Environment& environment) {
    const auto path =
        environment.get("PATH").empty() ? "/usr/local/bin:/usr/bin:/bin" : environment.get("PATH");
    const auto folders = util::split(path, ':');
    return {folders.begin(), folders.end()};
}

bool has_real_program(const Wrapper& wrapper, util::Environment environment) {
    auto folders = search_path(environment);
    std::erase_if(folders, [](const auto& folder) { return util::contains(folder, k_wrappers_name); });
    environment.set("PATH", util::join(folders, ":"));
    return environment.find_program(wrapper.program).has_value();
}

void put_first_on_path(const std::string& folder, util::Environment& environment) {
    auto folders = search_path(environment);
    std::erase(folders, folder);
    folders.insert(folders.begin(), folder);
    environment.set("PATH", util::join(folders, ":"));
}

/// The variable's value without what this shell's set-up has appended, whose rules would outrank ours.
std::string users_part(const Variable& variable, const util::Environment& environment) {
    const auto value = environment.get(variable.name);
    const auto added = environment.get(std::string(k_added_prefix) + variable.name);
    return added.empty() ? value : std::string(util::trim(util::replace_all(value, added, "")));
}

bool names_a_proxy(std::string_view pip_configuration) {
    return std::ranges::any_of(util::split(pip_configuration, '\n'), [](std::string_view line) {
        const auto delimiter = line.find_first_of("=:");
        return delimiter != std::string_view::npos && util::trim(line.substr(0, delimiter)) == "proxy" &&
               !util::trim(line.substr(delimiter + 1)).empty();
    });
}

/// Pip ignores no_proxy once it is given a proxy, so PIP_PROXY is set only if its files already name one.
bool pip_has_a_proxy(const util::Environment& environment) {
    const auto home = environment.get("HOME");
    const auto xdg = environment.get("XDG_CONFIG_HOME");
    const util::Strings files = {environment.get("PIP_CONFIG_FILE"),
                                 environment.get("VIRTUAL_ENV") + "/pip.conf",
                                 (xdg.empty() ? home + "/.config" : xdg) + "/pip/pip.conf",
                                 home + "/.pip/pip.conf",
                                 "/etc/pip.conf",
                                 "/etc/xdg/pip/pip.conf"};
    return std::ranges::any_of(
        files, [](const auto& file) { return names_a_proxy(util::try_read_file(file).value_or("")); });
}

/// A per-site proxy always overrides http.proxy, so each one must be overridden by name.
std::string git_site_overrides(const std::string& server, const util::Environment& environment) {
    if (!environment.find_program("git")) {
        return {};
    }
    const auto listing =
        util::run({{"git", "config", "--get-regexp", k_git_site_proxies}, environment}).output;
    std::set<std::string_view> keys;
    for (const auto line : util::split(listing, '\n')) {
        keys.insert(util::cut(line, " ").before);
    }
    std::string overrides;
    for (const auto key : keys) {
        if (key.ends_with(".proxy") && key.find_first_of("'=") == std::string_view::npos) {
            overrides += fmt::format("'{}={}' ", key, server);
        }
    }
    return overrides;
}

} // namespace

Setup fit_to_user(Setup setup, const util::Environment& environment) {
    std::erase_if(setup.wrappers,
                  [&](const auto& wrapper) { return !has_real_program(wrapper, environment); });
    // A proxy in the configuration of pip, git or conda beats the proxy variables, so it must be overridden.
    // `sh_override_user_proxies` does the same for a shell that this program cannot inspect.
    for (auto& variable : setup.variables) {
        if (variable.name == "PIP_PROXY" && pip_has_a_proxy(environment)) {
            variable.value = setup.proxy();
        } else if (variable.name == "GIT_CONFIG_PARAMETERS") {
            variable.value.insert(0, git_site_overrides(setup.proxy(), environment));
        }
    }
    // CONDARC names a single file, so a user's own is kept: it holds more than a proxy.
    if (const auto own = environment.get("CONDARC"); own.empty() || own.ends_with(k_condarc_name)) {
        setup.variables.push_back({"CONDARC", in_folder(k_condarc_name)});
    }
    return setup;
}

util::Environment apply(const Setup& setup, const util::Path& folder, util::Environment environment) {
    for (const auto& variable : setup.variables) {
        const auto value = util::replace_all(variable.value, k_folder, folder.string());
        const auto existing = variable.separator.empty() ? "" : users_part(variable, environment);
        if (value.empty()) {
            environment.unset(variable.name);
        } else {
            environment.set(variable.name,
                            existing.empty() ? value : util::join({existing, value}, variable.separator));
        }
    }
    for (const auto& wrapper : setup.wrappers) {
        if (fits_on_path(folder.string())) {
            put_first_on_path(util::replace_all(wrapper.folder(), k_folder, folder.string()), environment);
        }
    }
    return environment;
}

} // namespace mirror::env
