#pragma once

#include "mirror/util/file.hpp"

#include <future>

namespace mirror::bundle {

/// Writes a large file on another thread, while the caller reads and hashes what comes next.
class WriteBehind {
public:
    explicit WriteBehind(util::File& file) : m_sink(file.eager_sink()) {}

    /// May throw the failure of an earlier write.
    void write(std::string_view bytes);
    /// Until this has returned, the file may lack its end.
    void finish();

private:
    void await_batch();

    util::Sink m_sink;
    std::string m_filling;
    std::string m_writing;
    /// Last, since its end waits for the thread that uses the others.
    std::future<void> m_batch;
};

} // namespace mirror::bundle
