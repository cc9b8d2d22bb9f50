#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"

#include <map>
#include <mutex>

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

/// Where a pack keeps its downloads, and an import its copies. If it fails, they stay for any later one that
/// wants them, or until gc. Several threads may share one.
class ResumeFolder {
public:
    ResumeFolder(const Layout& layout, const std::string& snapshot_name);

    /// A path for one download, which no other caller gets. It stands for that path with any extension too.
    /// What a failed pack left under `name`, or else under one of `aliases`, is moved there. A name has no
    /// dot.
    util::Path claim(const std::string& name, const util::Strings& aliases = {});
    /// The disk space of what `claim` would take over under that name.
    std::uint64_t space_left_under(const std::string& name);
    /// Keeps a line of text about a claimed path, which replaces any earlier one and moves with the download.
    void add_note(const util::Path& path, const std::string& line);
    /// The note that came with what `claim` moved to this path; empty if none did.
    std::string note_on(const util::Path& path);
    /// Also removes what failed packs of the same snapshot left.
    void clear();

    /// True for the path of any such folder, or of its lock or its notes.
    static bool is_resume_path(const util::Path& path);

private:
    struct Leftover {
        /// All are in one folder.
        std::vector<util::Path> files;
        std::string note;
    };

    static std::map<std::string, Leftover> leftovers_in(const util::Path& folder);
    std::vector<util::Path> other_folders() const;
    bool take_over(const std::string& name, const util::Path& path);

    /// How the paths of all this snapshot's folders start.
    std::string m_prefix;
    util::Path m_path;
    util::FileLock m_lock;
    /// One log for all the downloads, since a file for each would cost more than a small download does.
    util::File m_log;
    std::mutex m_mutex;
    std::map<std::string, std::size_t> m_claims;
    /// What failed packs left, by name.
    std::map<std::string, Leftover> m_left;
    /// By the name of the claimed path.
    std::map<std::string, std::string> m_inherited_notes;
};

} // namespace mirror::store
