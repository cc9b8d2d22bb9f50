#include "mirror/util/folder.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"

#include <algorithm>
#include <cstdlib>

namespace mirror::util {

void sync_path(const Path& path) {
    File::open(path).sync();
}

std::vector<Path> entries_of(const Path& folder) {
    std::vector<Path> entries;
    try {
        fs::walk(folder, [&](const fs::Entry& entry) {
            entries.push_back(entry.path());
            return false;
        });
    } catch (const Error& error) {
        if (error.system_code() != ENOENT) {
            throw;
        }
    }
    std::sort(entries.begin(), entries.end());
    return entries;
}

std::uint64_t size_on_disk(const Path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) {
        return 0;
    }
    if (!S_ISDIR(status.st_mode)) {
        return static_cast<std::uint64_t>(status.st_size);
    }
    std::uint64_t total = 0;
    for (const auto& entry : entries_of(path)) {
        total += size_on_disk(entry);
    }
    return total;
}

TempFolder::TempFolder(const Path& parent) {
    std::string pattern = fs::absolute(parent) / "mirror-XXXXXX";
    const Uninterrupted until_noted;
    if (mkdtemp(pattern.data()) == nullptr) {
        throw_system_error("make a folder in " + parent.string());
    }
    m_path = pattern;
    note_temporary(m_path);
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    fs::remove_all(m_path, ignored);
    forget_temporary(m_path);
}

} // namespace mirror::util
