#include "mirror/client/env/install.hpp"

#include "mirror/client/env/truststore.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/process.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <set>

namespace mirror::env {
namespace {

/// If the shell was set up before, the variable names our copy, and its earlier value names the base.
std::string own_value(const std::string& name, const util::Environment& environment) {
    const bool is_copy = !environment.get("MIRROR_UNDO").empty() &&
                         environment.get(name).starts_with(environment.get("MIRROR_CLIENT_FOLDER") + '/');
    return environment.get(is_copy ? "MIRROR_WAS_" + name : name);
}

std::string read_base(const ConfigFile& file, const util::Path& folder,
                      const util::Environment& environment) {
    for (const auto& base : file.bases) {
        const util::Path path = base.starts_with('$') ? own_value(base.substr(1), environment) : base;
        if (const auto text = path == folder / file.name ? std::nullopt : util::try_read_file(path)) {
            return *text + '\n';
        }
    }
    return {};
}

/// Replaces atomically, since another shell may be reading. The file can be made again, so it is not synced.
void replace_file(const util::Path& path, std::string_view content, mode_t mode) {
    const util::Path temporary = path.string() + '.' + util::random_hex(4);
    util::write_file(temporary, content, mode);
    fs::rename(temporary, path);
}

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

/// Git's variable cannot name a file whose path has a quote.
bool may_hold_setup(const util::Path& parent) {
    return parent.is_absolute() && !util::contains(parent.string(), "'");
}

bool is_own_folder(const util::Path& folder) {
    struct stat status {};
    return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/// False if the folder is another user's, or cannot be written to.
bool try_folder(const Setup& setup, const util::Path& folder, const util::Environment& environment) {
    try {
        fs::create_directories(folder);
        if (!is_own_folder(folder)) {
            return false;
        }
        write_files(setup, folder, environment);
        return true;
    } catch (const util::Error&) {
        return false;
    }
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

void write_files(const Setup& setup, const util::Path& folder, const util::Environment& environment) {
    fs::create_directories(folder);
    const mode_t mask = setup.login ? 0700 : 0777;
    if (setup.login) {
        fs::permissions(folder, fs::perms::owner_all);
    }
    for (const auto& file : setup.files) {
        replace_file(folder / file.name,
                     read_base(file, folder, environment) +
                         util::replace_all(file.text, k_folder, folder.string()),
                     0666 & mask);
    }
    for (const auto& wrapper : setup.wrappers) {
        const util::Path own_folder = util::replace_all(wrapper.folder(), k_folder, folder.string());
        fs::create_directories(own_folder);
        replace_file(own_folder / wrapper.name, wrapper.text, 0755 & mask);
    }
    replace_file(folder / k_truststore_name, java_truststore_with_roots(setup.authority), 0666 & mask);
}

UserFolder write_user_files(const Setup& setup, const util::Environment& environment) {
    for (const auto& cache :
         {util::Path(environment.get("XDG_CACHE_HOME")), util::Path(environment.get("HOME")) / ".cache"}) {
        if (const auto folder = cache / "mirror" / setup.folder_name();
            may_hold_setup(cache) && try_folder(setup, folder, environment)) {
            return {folder};
        }
    }
    const auto start = fmt::format("mirror-{}.", setup.folder_name());
    if (const util::Path last = environment.get("MIRROR_CLIENT_FOLDER");
        last.filename().string().starts_with(start) && is_own_folder(last) &&
        try_folder(setup, last, environment)) {
        return {last};
    }
    for (const auto& parent : std::vector<util::Path>{environment.get("TMPDIR"), "/tmp", "/var/tmp"}) {
        if (std::string folder = parent / (start + "XXXXXX"); may_hold_setup(parent) &&
                                                              mkdtemp(folder.data()) != nullptr &&
                                                              try_folder(setup, folder, environment)) {
            return {folder, true};
        }
    }
    throw util::Error(
        "there is no folder for the set-up: neither the cache folder nor a temporary one can be written to",
        "Set XDG_CACHE_HOME to a folder that you may write to.", util::Error::Kind::local);
}

void write_trust(const Setup& setup, const util::Path& folder) {
    auto trust = setup;
    trust.login.reset();
    trust.wrappers.clear();
    std::erase_if(trust.files, [](const auto& file) { return file.name != k_roots_name; });
    write_files(trust, folder, {});
}

util::Environment apply(const Setup& setup, const util::Path& folder, util::Environment environment) {
    for (const auto& variable : setup.variables) {
        const auto value = util::replace_all(variable.value, k_folder, folder.string());
        const auto existing = variable.separator.empty() ? "" : environment.get(variable.name);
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
