#include "work_folder.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <sys/statvfs.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

using Mode = util::FileLock::Mode;

constexpr std::string_view k_prefix = "mirror-guest-";
constexpr const char* k_owner_lock = "owner.lock";

/// Installs leave read-only folders, as Go's and Bazel's do.
std::error_code remove_tree(const util::Path& folder) {
    std::error_code error;
    fs::force_remove_all(folder, error);
    return error;
}

bool is_abandoned(const util::Path& folder) {
    struct stat status {};
    return folder.filename().string().starts_with(k_prefix) && lstat(folder.c_str(), &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && fs::exists(folder / k_owner_lock) &&
           util::FileLock::try_acquire(folder / k_owner_lock, Mode::exclusive);
}

void clear_abandoned(const util::Path& parent) {
    try {
        for (const auto& entry : util::entries_of(parent)) {
            if (is_abandoned(entry)) {
                remove_tree(entry);
            }
        }
    } catch (const std::exception&) {
        return; // Another process is clearing too, or the folder cannot be listed.
    }
}

util::Path choose_parent(const util::Environment& environment, const util::Path& last_resort) {
    // Installs are large, and /tmp is often in memory.
    for (const auto& folder : util::Strings{environment.get("TMPDIR"), "/var/tmp", "/tmp"}) {
        if (can_hold_programs(folder)) {
            return fs::absolute(folder);
        }
    }
    return last_resort;
}

} // namespace

bool can_hold_programs(const util::Path& folder) {
    struct statvfs status {};
    return access((folder / "").c_str(), W_OK | X_OK) == 0 && statvfs(folder.c_str(), &status) == 0 &&
           (status.f_flag & ST_NOEXEC) == 0;
}

WorkFolder::WorkFolder(const util::Environment& environment, const util::Path& last_resort) {
    const auto parent = choose_parent(environment, last_resort);
    clear_abandoned(parent);
    std::string pattern = parent / fmt::format("{}XXXXXX", k_prefix);
    if (mkdtemp(pattern.data()) == nullptr) {
        util::throw_system_error("make a folder in " + parent.string());
    }
    m_path = pattern;
    // The lock gets its name only once it is held, so a folder with that name and no holder is surely dead.
    m_lock = util::FileLock::acquire(m_path / "new.lock", Mode::exclusive);
    fs::rename(m_path / "new.lock", m_path / k_owner_lock);
}

WorkFolder::~WorkFolder() {
    // On NFS, a file that is still open keeps its folder from going.
    std::error_code ignored;
    fs::rename(m_path / k_owner_lock, m_path / "old.lock", ignored);
    m_lock.reset();
    if (const auto error = remove_tree(m_path)) {
        print_warning(
            fmt::format("cannot remove {}: {}; remove it yourself", m_path.string(), error.message()));
    }
}

} // namespace mirror::tool
