#include "mirror/store/copies.hpp"

namespace mirror::store {

void Copies::put(const std::string& name, Copy copy) {
    const std::scoped_lock lock(m_mutex);
    erase(name);
    m_bytes += copy.bytes;
    m_cached_bytes += copy.is_cached ? copy.bytes : 0;
    m_by_use.emplace(copy.used, name);
    m_copies.emplace(name, std::move(copy));
}

void Copies::forget(const std::string& name) {
    const std::scoped_lock lock(m_mutex);
    erase(name);
}

void Copies::erase(const std::string& name) {
    if (const auto erased = m_copies.extract(name)) {
        const auto& copy = erased.mapped();
        m_bytes -= copy.bytes;
        m_cached_bytes -= copy.is_cached ? copy.bytes : 0;
        m_by_use.erase({copy.used, name});
    }
}

void Copies::touch(const std::string& name, std::int64_t when) {
    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_copies.find(name); found != m_copies.end() && found->second.used < when) {
        m_by_use.erase({found->second.used, name});
        m_by_use.emplace(found->second.used = when, name);
    }
}

std::uint64_t Copies::evict(std::uint64_t wanted, std::int64_t used_before) {
    // The lock is held throughout, so that no copy is replaced between its deletion and its erasure.
    const std::scoped_lock lock(m_mutex);
    std::uint64_t freed = 0;
    for (auto next = m_by_use.begin();
         next != m_by_use.end() && next->first < used_before && freed < wanted;) {
        const auto name = (next++)->second;
        if (const auto& copy = m_copies.at(name); copy.evict(name)) {
            freed += copy.bytes;
            erase(name);
        }
    }
    return freed;
}

} // namespace mirror::store
