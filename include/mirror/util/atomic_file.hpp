#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

namespace mirror::util {

/// A file that appears at its path only on `commit`, whole and synced. Without that, nothing is left.
/// A device or a pipe, such as /dev/stdout, is written in place.
class AtomicFile : Immovable {
public:
    explicit AtomicFile(const Path& path);
    ~AtomicFile();

    File& file() { return m_file; }
    void commit();

private:
    enum class State { in_place, nameless, named, committed };

    Path m_path;
    Path m_temporary;
    File m_file;
    State m_state = State::in_place;
};

} // namespace mirror::util
