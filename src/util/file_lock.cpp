#include "mirror/util/file_lock.hpp"

#include "mirror/util/error.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace mirror::util {

// NFS grants an exclusive lock only on a file that is open for writing.
FileLock::FileLock(const Path& path) : m_file(File::open(path, O_RDWR | O_CREAT, 0600)) {}

bool FileLock::lock(const Path& path, Mode mode, int flags) {
    while (flock(m_file.descriptor(), (mode == Mode::shared ? LOCK_SH : LOCK_EX) | flags) != 0) {
        if (errno == EWOULDBLOCK) {
            return false;
        }
        if (errno != EINTR) {
            throw_system_error("lock " + path.string());
        }
    }
    return true;
}

FileLock FileLock::acquire(const Path& path, Mode mode) {
    FileLock result(path);
    result.lock(path, mode, 0);
    return result;
}

std::optional<FileLock> FileLock::try_acquire(const Path& path, Mode mode) {
    FileLock result(path);
    return result.lock(path, mode, LOCK_NB) ? std::optional(std::move(result)) : std::nullopt;
}

} // namespace mirror::util
