#pragma once

#include "mirror/util/digest.hpp"
#include "mirror/util/handle.hpp"

#include <condition_variable>
#include <future>

namespace mirror::upstream {

/// Hashes a file on a thread of its own while it is being written, so that its digests are ready when it
/// ends.
class TrailingHasher : util::Immovable {
public:
    TrailingHasher(const util::File& file, const util::Digests& also);
    ~TrailingHasher();

    /// The first `size` bytes are in the file, and will not change.
    void advance(std::uint64_t size);
    /// Waits for the digests of those bytes.
    util::FileDigests finish();

private:
    enum class Stage { writing, finished, abandoned };

    util::FileDigests follow(const util::File& file, const util::Digests& also);
    void set_stage(Stage stage);

    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::uint64_t m_size = 0;
    Stage m_stage = Stage::writing;
    /// Last, since its destructor waits for the thread.
    std::future<util::FileDigests> m_digests;
};

} // namespace mirror::upstream
