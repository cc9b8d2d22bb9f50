#pragma once

#include "mirror/util/file.hpp"

#include <vector>

namespace mirror::util {

/// Makes a file's bytes, or a folder's entries, survive a power cut.
void sync_path(const Path& path);

/// What a folder holds, sorted; nothing if it is absent.
std::vector<Path> entries_of(const Path& folder);

/// The bytes in a file or under a folder. Links are not followed.
std::uint64_t size_on_disk(const Path& path);

/// A new private folder, removed with all that it holds.
class TempFolder {
public:
    explicit TempFolder(const Path& parent = fs::temp_directory_path());
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    const Path& path() const { return m_path; }

private:
    Path m_path;
};

} // namespace mirror::util
