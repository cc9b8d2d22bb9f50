#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/file_lock.hpp"
#include "mirror/util/handle.hpp"

namespace mirror::tool {

/// True if this user can write in the folder, and it is not mounted noexec.
bool can_hold_programs(const util::Path& folder);

/// A private folder in which a guest can install programs, removed with all that it then holds.
class WorkFolder : util::Immovable {
public:
    /// It is in TMPDIR or a system's folder for temporary files, and failing those in `last_resort`. Also
    /// clears away those of processes that died.
    WorkFolder(const util::Environment& environment, const util::Path& last_resort);
    ~WorkFolder();

    const util::Path& path() const { return m_path; }

private:
    util::Path m_path;
    std::optional<util::FileLock> m_lock;
};

} // namespace mirror::tool
