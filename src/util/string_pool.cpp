#include "mirror/util/string_pool.hpp"

namespace mirror::util {

StringPool::Shared StringPool::share(std::string text) {
    constexpr std::size_t k_overhead = 160;
    text.shrink_to_fit();
    m_size += text.size() + k_overhead;
    const auto release = [this](const std::string* ended) {
        const std::unique_ptr<const std::string> owned(ended);
        m_size -= ended->size() + k_overhead;
        const std::scoped_lock lock(m_mutex);
        // An equal string may have taken its place.
        if (const auto found = m_strings.find(*ended);
            found != m_strings.end() && found->first.data() == ended->data()) {
            m_strings.erase(found);
        }
    };
    Shared fresh(std::make_unique<const std::string>(std::move(text)).release(), release);
    const std::scoped_lock lock(m_mutex);
    if (const auto [found, is_new] = m_strings.emplace(*fresh, fresh); !is_new) {
        if (auto known = found->second.lock()) {
            return known;
        }
        m_strings.erase(found);
        m_strings.emplace(*fresh, fresh);
    }
    return fresh;
}

} // namespace mirror::util
