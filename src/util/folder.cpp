#include "mirror/util/folder.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"

#include <algorithm>
#include <cstdlib>

namespace mirror::util {

namespace fs = std::filesystem;

void sync_path(const Path& path) {
    File::open(path).sync();
}

std::vector<Path> entries_of(const Path& folder) {
    std::error_code error;
    const fs::directory_iterator listing(folder, error);
    if (error && error != std::errc::no_such_file_or_directory) {
        throw_system_error("list " + folder.string(), error.value());
    }
    std::vector<Path> entries(begin(listing), end(listing));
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
