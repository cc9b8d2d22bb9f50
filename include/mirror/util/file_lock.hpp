#pragma once

#include "mirror/util/file.hpp"

namespace mirror::util {

/// An advisory lock between processes, which the kernel releases if its holder dies.
class FileLock {
public:
    enum class Mode { shared, exclusive };

    /// Waits for the lock. The file is made if it is missing.
    static FileLock acquire(const Path& path, Mode mode);
    /// Nothing if someone else holds it.
    static std::optional<FileLock> try_acquire(const Path& path, Mode mode);

private:
    explicit FileLock(const Path& path);
    bool lock(const Path& path, Mode mode, int flags);

    File m_file;
};

} // namespace mirror::util
