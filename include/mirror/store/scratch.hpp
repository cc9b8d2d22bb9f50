#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {

class Layout;

/// One process's private folder under tmp/. A lock inside it tells other processes that it is in use.
class Scratch {
public:
    /// Also clears away the scratch folders of processes that died.
    explicit Scratch(const Layout& layout);

    const util::Path& path() const { return m_folder.path(); }

    static bool is_in_use(const util::Path& folder);

private:
    /// The lock is held so that gc cannot delete the folder before it is claimed.
    Scratch(const Layout& layout, const util::FileLock& content_lock);

    util::TempFolder m_folder;
    util::FileLock m_lock;
};

/// Where a pack keeps its downloads. If the pack fails, they stay for the next one of that name, or until gc.
class ResumeFolder {
public:
    /// Falls back to `scratch` while another process is packing the same name.
    ResumeFolder(const Layout& layout, const std::string& snapshot_name, const util::Path& scratch);

    const util::Path& path() const { return m_path; }
    void clear();

private:
    util::Path m_path;
    std::optional<util::FileLock> m_lock;
};

} // namespace mirror::store
