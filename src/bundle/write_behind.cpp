#include "write_behind.hpp"

namespace mirror::bundle {

void WriteBehind::write(std::string_view bytes) {
    constexpr std::size_t k_batch_size = 4UL << 20U;
    m_filling += bytes;
    if (m_filling.size() >= k_batch_size) {
        await_batch();
        m_writing.swap(m_filling);
        m_filling.clear();
        m_batch = std::async(std::launch::async, [this] { m_sink(m_writing); });
    }
}

void WriteBehind::finish() {
    await_batch();
    m_sink(m_filling);
}

void WriteBehind::await_batch() {
    if (m_batch.valid()) {
        m_batch.get();
    }
}

} // namespace mirror::bundle
