#include "mirror/util/folder.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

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
    std::ranges::sort(entries);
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

std::uint64_t space_taken(const Path& file) {
    constexpr std::uint64_t k_unit = 512;
    struct stat status {};
    return stat(file.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_blocks) * k_unit : 0;
}

void require_space(const Path& folder, std::uint64_t needed, std::string_view what, std::string remedy) {
    // Some network and FUSE mounts give no figures.
    if (const auto space = fs::space(folder); space.capacity > 0 && needed > space.available) {
        throw Error(fmt::format("{} needs {} of space in {}, which has {} free", what, human_size(needed),
                                folder.string(), human_size(space.available)),
                    std::move(remedy), Error::Kind::local);
    }
}

TempFolder::TempFolder(const Path& parent) {
    std::string pattern = fs::absolute(parent) / "mirror-XXXXXX";
    const Uninterrupted until_registered;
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

bool is_standard_output(const Path& path) {
    return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

AtomicFile::AtomicFile(const Path& path) {
    if (is_standard_output(path)) {
        m_file = File(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output");
        return;
    }
    if (fs::exists(path) && !fs::is_regular_file(path)) {
        m_file = File::open(path, O_WRONLY);
        return;
    }
    m_path = fs::weakly_canonical(fs::absolute(path));
    m_temporary = m_path.parent_path() / fmt::format(".mirror-{}.partial", random_hex(6));

    const Uninterrupted until_registered;
    // A nameless file vanishes even if the process is killed, but FAT and NFS have none.
    int descriptor = -1;
    if (fs::exists("/proc/self/fd")) {
        descriptor = open(m_path.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
        m_state = State::nameless;
    }
    if (descriptor < 0) {
        descriptor = open(m_temporary.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        m_state = State::named;
    }
    if (const int code = errno; descriptor < 0) {
        throw_system_error("write " + path.string(), code);
    }
    m_file = File(descriptor, path);
    note_temporary(m_temporary);
}

AtomicFile::~AtomicFile() {
    if (m_state == State::named) {
        unlink(m_temporary.c_str());
    }
    forget_temporary(m_temporary);
}

void AtomicFile::close() {
    if (m_state == State::in_place || m_file.descriptor() < 0) {
        return;
    }
    m_file.sync();
    if (m_state == State::nameless) {
        const auto self = fmt::format("/proc/self/fd/{}", m_file.descriptor());
        if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, m_temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) {
            throw_system_error("write " + m_path.string());
        }
        m_state = State::named;
    }
    m_file = File();
}

void AtomicFile::commit() {
    if (m_state == State::in_place) {
        return;
    }
    close();
    fs::rename(m_temporary, m_path);
    m_state = State::committed;
    sync_path(m_path.parent_path());
}

} // namespace mirror::util
