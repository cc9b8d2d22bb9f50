#include "fan_out.hpp"

namespace mirror::bundle {

void FanOut::write(std::string_view bytes) {
    constexpr std::size_t k_batch_size = 4UL << 20U;
    m_filling += bytes;
    if (m_filling.size() >= k_batch_size) {
        await_batch();
        m_batch.swap(m_filling);
        m_filling.clear();
        for (auto& sink : m_sinks) {
            m_running.push_back(std::async(std::launch::async, [this, &sink] { sink(m_batch); }));
        }
    }
}

void FanOut::finish() {
    await_batch();
    for (auto& sink : m_sinks) {
        sink(m_filling);
    }
}

void FanOut::await_batch() {
    for (auto& running : m_running) {
        running.get();
    }
    m_running.clear();
}

} // namespace mirror::bundle
