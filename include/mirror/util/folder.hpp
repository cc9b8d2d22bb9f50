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

/// A new private folder, which the destructor removes with its contents.
class TempFolder : Immovable {
public:
    explicit TempFolder(const Path& parent = fs::temp_directory_path());
    ~TempFolder();

    const Path& path() const { return m_path; }

private:
    Path m_path;
};

} // namespace mirror::util
