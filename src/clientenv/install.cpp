#include "mirror/clientenv/install.hpp"

#include "mirror/clientenv/truststore.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::clientenv {
namespace {

std::string read_base(const ConfigFile& file, const util::Path& folder,
                      const util::Environment& environment) {
    for (const auto& base : file.bases) {
        const util::Path path = base.starts_with('$') ? environment.get(base.substr(1)) : base;
        if (const auto text = path == folder / file.name ? std::nullopt : util::try_read_file(path)) {
            return *text + '\n';
        }
    }
    return {};
}

/// Another shell may be reading the file. It can always be made again, so it is not synced.
void replace_file(const util::Path& path, std::string_view content) {
    const util::Path temporary = path.string() + '.' + util::random_hex(4);
    util::write_file(temporary, content);
    std::filesystem::rename(temporary, path);
}

} // namespace

void write_files(const Setup& setup, const util::Path& folder, const util::Environment& environment) {
    std::filesystem::create_directories(folder);
    for (const auto& file : setup.files) {
        replace_file(folder / file.name, read_base(file, folder, environment) +
                                             util::replace_all(file.text, k_folder, folder.string()));
    }
    replace_file(folder / k_truststore_name, java_truststore_with_roots(setup.authority));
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
    return environment;
}

} // namespace mirror::clientenv
