#include "mirror/client/env/install.hpp"

#include "mirror/client/env/truststore.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

#include <unistd.h>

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

} // namespace mirror::env
