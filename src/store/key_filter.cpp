#include "mirror/store/key_filter.hpp"

#include <array>

namespace mirror::store {
namespace {

constexpr unsigned k_bit_number_size = 24;
constexpr std::size_t k_filter_bits = 1UL << k_bit_number_size;

std::array<std::size_t, 2> bits_of(std::string_view key) {
    const auto hash = std::hash<std::string_view>()(key);
    return {hash % k_filter_bits, (hash >> k_bit_number_size) % k_filter_bits};
}

} // namespace

void KeyFilter::add(std::string_view key) {
    const std::scoped_lock lock(m_mutex);
    m_bits.resize(k_filter_bits);
    for (const auto bit : bits_of(key)) {
        m_bits[bit] = true;
    }
}

bool KeyFilter::lacks(std::string_view key, std::uint32_t version) const {
    const auto bits = bits_of(key);
    const std::scoped_lock lock(m_mutex);
    return version == m_version && (m_bits.empty() || !m_bits[bits[0]] || !m_bits[bits[1]]);
}

void KeyFilter::refresh(const std::function<std::uint32_t()>& version, const NextKeys& next_keys) {
    const auto start = std::chrono::steady_clock::now();
    const auto before = version();
    if (before == m_version || start < m_next_refresh) {
        return;
    }
    for (auto keys = next_keys(""); !keys.empty(); keys = next_keys(keys.back())) {
        for (const auto& key : keys) {
            add(key);
        }
    }
    m_next_refresh = start + 20 * (std::chrono::steady_clock::now() - start);
    if (version() == before) {
        const std::scoped_lock lock(m_mutex);
        m_version = before;
    }
}

} // namespace mirror::store
