#include "mirror/client/env/install.hpp"

#include "mirror/client/env/truststore.hpp"
#include "mirror/util/digest.hpp"
#include "user_proxies.hpp"
#include "wrappers.hpp"

namespace mirror::env {
namespace {

std::string read_base(const ConfigFile& file, const util::Environment& environment) {
    for (const auto& base : file.bases) {
        const util::Path path = base.starts_with('$') ? environment.get(base.substr(1)) : base;
        if (const auto text = util::try_read_file(path)) {
            return *text + '\n';
        }
    }
    return {};
}

/// A shell that is set up again names the copy and no longer its base, so making it anew would lose the base.
bool is_in_use(const ConfigFile& file, const util::Path& folder, const util::Environment& environment) {
    return std::any_of(file.bases.begin(), file.bases.end(), [&](const auto& base) {
        return base.starts_with('$') && environment.get(base.substr(1)) == folder / file.name &&
               fs::exists(folder / file.name);
    });
}

/// Another shell may be reading the file. It can always be made again, so it is not synced.
void replace_file(const util::Path& path, std::string_view content, mode_t mode = 0666) {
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
    return environment.find_program(wrapper.name).has_value();
}

void put_first_on_path(const std::string& folder, util::Environment& environment) {
    auto folders = search_path(environment);
    std::erase(folders, folder);
    folders.insert(folders.begin(), folder);
    environment.set("PATH", util::join(folders, ":"));
}

} // namespace

Setup fit_to_user(Setup setup, const util::Environment& environment) {
    std::erase_if(setup.wrappers,
                  [&](const auto& wrapper) { return !has_real_program(wrapper, environment); });
    override_user_proxies(setup, environment);
    return setup;
}

void write_files(const Setup& setup, const util::Path& folder, const util::Environment& environment) {
    fs::create_directories(folder);
    for (const auto& file : setup.files) {
        if (is_in_use(file, folder, environment)) {
            continue;
        }
        replace_file(folder / file.name,
                     read_base(file, environment) + util::replace_all(file.text, k_folder, folder.string()));
    }
    for (const auto& wrapper : setup.wrappers) {
        const util::Path own_folder = util::replace_all(wrapper.folder(), k_folder, folder.string());
        fs::create_directories(own_folder);
        replace_file(own_folder / wrapper.name, wrapper.text, 0755);
    }
    replace_file(folder / k_truststore_name, java_truststore_with_roots(setup.authority));
}

void write_trust(const Setup& setup, const util::Path& folder) {
    auto trust = setup;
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
