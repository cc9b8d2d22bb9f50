#include "cache_limit.hpp"

namespace mirror::bucket {
namespace {

/// Deletes the oldest records, and the bodies that no other names, until the rest take at most `bytes`.
void evict_records(Bucket& bucket, SharedCache& cache, std::uint64_t bytes) {
    auto records = cache.sync();
    auto rows = cache.table.all();
    std::map<std::string, std::size_t> references;
    std::uint64_t total = 0;
    for (const auto& record : records) {
        total += rows[record.key].bytes;
        for (const auto& name : rows[record.key].bodies) {
            ++references[name];
        }
    }
    std::ranges::stable_sort(records, {}, &Object::modified);
    std::vector<util::Strings> evictions;
    for (auto record = records.begin(); record != records.end() && total > bytes; ++record) {
        auto& keys = evictions.emplace_back(util::Strings{record->key});
        total -= rows[record->key].bytes;
        for (const auto& name : rows[record->key].bodies) {
            if (--references[name] == 0) {
                util::append(keys, {k_cache_folders.bodies + name, k_cache_folders.chunk_digests + name});
            }
        }
    }
    for_each_at_once(evictions, [&](const util::Strings& keys) {
        for (const auto& key : keys) {
            bucket.remove(key);
        }
    });
    cache.sync();
}

} // namespace

std::vector<Object> find_orphans(Bucket& bucket, SharedCache& cache) {
    auto objects = list_bodies(bucket, k_cache_folders); // First, since a record is written after its bodies.
    cache.sync();
    std::set<std::string> named;
    for (const auto& [key, row] : cache.table.all()) {
        named.insert(row.bodies.begin(), row.bodies.end());
    }
    std::erase_if(objects, [&](const Object& object) { return named.contains(name_in(object.key)); });
    return objects;
}

void CacheLimit::keep_used(const std::vector<Object>& listing, std::uint64_t limit) {
    constexpr http::Time k_day = 86'400;
    const auto uses = m_cache.table.used_since(m_uses_seen_until);
    if (uses.empty() || listing.empty()) {
        return;
    }
    // While there is room to spare, a day's precision is enough, and saves writes.
    const auto now = http::now();
    const auto oldest = std::ranges::min(listing, {}, &Object::modified).modified;
    const auto is_near_full = m_cache.table.bytes() > limit / 2;
    const auto due = std::max(now - k_day, is_near_full ? (oldest + now) / 2 : 0);
    for (const auto& [key, used] : uses) {
        m_uses_seen_until = std::max(m_uses_seen_until, used);
        const auto record = std::ranges::lower_bound(listing, key, {}, &Object::key);
        if (record == listing.end() || record->key != key || record->modified > due ||
            record->modified >= used / 1'000'000) {
            continue;
        }
        if (const auto row = m_cache.table.find(key)) {
            m_cache.outbox.add({.key = key, .subject = row->subject, .is_use = true});
        }
    }
}

void CacheLimit::enforce(std::uint64_t limit) {
    using namespace std::chrono_literals;
    if (m_cache.table.bytes() > limit) {
        evict_records(m_bucket, m_cache, limit - limit / 20); // A little more, so that this is seldom needed.
    }
    if (Clock::now() < m_next_search) {
        return;
    }
    // One that is found twice is no upload in progress, and whoever was reading it has had time to end.
    auto orphans = find_orphans(m_bucket, m_cache);
    const auto earlier = std::exchange(m_orphans, {});
    for (const auto& orphan : orphans) {
        m_orphans.insert(orphan.key);
    }
    std::erase_if(orphans, [&](const Object& orphan) { return !earlier.contains(orphan.key); });
    for_each_at_once(orphans, [this](const Object& orphan) { m_bucket.remove(orphan.key); });
    m_next_search = Clock::now() + 10min;
}

} // namespace mirror::bucket
