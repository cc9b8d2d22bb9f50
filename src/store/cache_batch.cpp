#include "cache_batch.hpp"

namespace mirror::store {

std::optional<CacheBatch::Addition> CacheBatch::add(Addition addition) {
    const std::pair key(addition.entry.url, addition.entry.variant);
    const auto earlier = m_names.find(key);
    auto replaced = earlier != m_names.end() ? take(earlier->second) : std::nullopt;
    m_bytes += addition.entry.size;
    const auto& name = m_names[key] = addition.entry.name;
    m_additions.emplace(name, std::move(addition));
    return replaced;
}

std::optional<CacheBatch::Addition> CacheBatch::take(const std::string& name) {
    auto taken = m_additions.extract(name);
    if (!taken) {
        return std::nullopt;
    }
    const auto& entry = taken.mapped().entry;
    m_bytes -= entry.size;
    m_names.erase({entry.url, entry.variant});
    return std::move(taken.mapped());
}

void CacheBatch::apply_to(std::vector<CacheEntry>& found, const Filter& filter) const {
    std::erase_if(found, [&](const CacheEntry& entry) {
        return m_names.contains({entry.url, entry.variant});
    });
    std::multimap<std::int64_t, const CacheEntry*, std::greater<>> added;
    for (auto next = m_names.lower_bound({filter.prefix, ""});
         next != m_names.end() && next->first.first.starts_with(filter.prefix); ++next) {
        if (const auto& addition = m_additions.at(next->second); filter.test(addition.entry)) {
            added.emplace(addition.time, &addition.entry);
        }
    }
    std::vector<CacheEntry> all;
    all.reserve(added.size() + found.size());
    for (const auto& addition : added) {
        all.push_back(*addition.second);
    }
    util::append(all, std::move(found));
    for (auto& entry : all) {
        if (const auto update = m_updates.find(entry.name); update != m_updates.end()) {
            entry.headers = update->second.headers;
            entry.requested = update->second.requested;
            entry.received = update->second.received;
        }
    }
    std::ranges::stable_sort(all, std::greater(), &CacheEntry::received);
    found = std::move(all);
}

const CacheBatch::Addition* CacheBatch::find(const std::string& name) const {
    const auto found = m_additions.find(name);
    return found != m_additions.end() ? &found->second : nullptr;
}

std::vector<const CacheBatch::Addition*> CacheBatch::additions() const {
    std::vector<const Addition*> all;
    all.reserve(m_additions.size());
    for (const auto& addition : m_additions) {
        all.push_back(&addition.second);
    }
    std::ranges::sort(all, {}, &Addition::time);
    return all;
}

} // namespace mirror::store
