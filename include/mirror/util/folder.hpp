#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <vector>

namespace mirror::util {

/// Makes a file's bytes, or a folder's entries, survive a power cut.
void sync_path(const Path& path);

/// What a folder holds, sorted; nothing if it is absent.
std::vector<Path> entries_of(const Path& folder);

/// The bytes in a file or under a folder. Links are not followed.
std::uint64_t size_on_disk(const Path& path);

/// The disk space that a file takes, which holes make less than its size; 0 if it is absent.
std::uint64_t space_taken(const Path& file);

/// Throws "WHAT needs SIZE of space in FOLDER", unless the folder's disk has that much free.
void require_space(const Path& folder, std::uint64_t needed, std::string_view what, std::string remedy);

/// A new private folder, which the destructor removes with its contents.
class TempFolder : Immovable {
public:
    explicit TempFolder(const Path& parent = fs::temp_directory_path());
    ~TempFolder();

    const Path& path() const { return m_path; }

private:
    Path m_path;
};

/// True for "-" and the names of this process's standard output.
bool is_standard_output(const Path& path);

/// A file that appears at its path only on `commit`, complete and synced. If it is never committed, nothing
/// is left behind. Standard output, a device or a pipe is written in place.
class AtomicFile : Immovable {
public:
    explicit AtomicFile(const Path& path);
    ~AtomicFile();

    File& file() { return m_file; }
    /// Syncs and closes the file, which then waits for `commit` under a temporary name.
    void close();
    void commit();

private:
    enum class State { in_place, nameless, named, committed };

    Path m_path;
    Path m_temporary;
    File m_file;
    State m_state = State::in_place;
};

} // namespace mirror::util
