#include "trailing_hasher.hpp"

namespace mirror::upstream {

TrailingHasher::TrailingHasher(const util::File& file, const util::Digests& also)
    : m_digests(std::async(std::launch::async, [this, &file, also] { return follow(file, also); })) {}

TrailingHasher::~TrailingHasher() {
    set_stage(Stage::abandoned);
}

void TrailingHasher::set_stage(Stage stage) {
    const std::scoped_lock lock(m_mutex);
    m_stage = stage;
    m_changed.notify_one();
}

void TrailingHasher::advance(std::uint64_t size) {
    const std::scoped_lock lock(m_mutex);
    if (std::exchange(m_size, size) / util::k_chunk_size != size / util::k_chunk_size) {
        m_changed.notify_one();
    }
}

util::FileDigests TrailingHasher::finish() {
    set_stage(Stage::finished);
    return m_digests.get();
}

util::FileDigests TrailingHasher::follow(const util::File& file, const util::Digests& also) {
    util::FileHasher hasher(also);
    std::string buffer(256UL << 10U, '\0');
    for (std::uint64_t position = 0;;) {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [&] { return m_size > position || m_stage != Stage::writing; });
        const auto wanted =
            m_stage == Stage::abandoned ? 0 : std::min<std::uint64_t>(m_size - position, buffer.size());
        lock.unlock();
        const auto count = wanted == 0 ? 0 : file.read_at(position, {buffer.data(), wanted});
        if (count == 0) {
            return hasher.finish();
        }
        hasher.update({buffer.data(), count});
        position += count;
    }
}

} // namespace mirror::upstream
