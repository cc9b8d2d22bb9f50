#include "pack_cache.hpp"

#include "mirror/util/error.hpp"

namespace mirror::serve {

void PackCache::set_limit(std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    m_limit = bytes;
    shrink();
}

std::uint64_t PackCache::limit() {
    const std::scoped_lock lock(m_mutex);
    return m_limit;
}

std::optional<util::File> PackCache::find(const View& view, const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_by_key.find(key);
    if (found == m_by_key.end() || found->second->view.lock() != view) {
        return std::nullopt;
    }
    m_answers.splice(m_answers.begin(), m_answers, found->second);
    try {
        return util::File::open(found->second->file);
    } catch (const util::Error&) {
        return std::nullopt; // Git can answer again.
    }
}

void PackCache::put(const View& view, const std::string& key, const util::Path& file) {
    constexpr std::uint64_t k_block = 4096;
    const auto cost = (fs::file_size(file) / k_block + 1) * k_block;
    const std::scoped_lock lock(m_mutex);
    for (auto answer = m_answers.begin(); answer != m_answers.end();) {
        if (const auto old = answer++; old->key == key || old->view.expired()) {
            discard(old);
        }
    }
    m_answers.push_front({key, view, file, cost});
    m_by_key[key] = m_answers.begin();
    m_size += cost;
    shrink();
}

void PackCache::discard(Answers::iterator answer) {
    std::error_code ignored;
    fs::remove(answer->file, ignored); // A reader keeps the bytes for as long as it needs them.
    m_size -= answer->cost;
    m_by_key.erase(answer->key);
    m_answers.erase(answer);
}

void PackCache::shrink() {
    constexpr std::size_t k_most_answers = 4096;
    while (m_size > m_limit || m_answers.size() > k_most_answers) {
        discard(std::prev(m_answers.end()));
    }
}

} // namespace mirror::serve
