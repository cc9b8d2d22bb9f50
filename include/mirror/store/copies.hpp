#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

namespace mirror::store {

/// The content on disk that a bucket has too, in the order of its use. Evicting it changes no row, since it
/// can be fetched again. Safe to use from several threads.
class Copies {
public:
    struct Copy {
        std::uint64_t bytes = 0;
        /// As CacheDatabase::now gives it.
        std::int64_t used = 0;
        /// It is a cached body, and not part of a snapshot.
        bool is_cached = false;
        /// Deletes the copy with that name. False if it is in use.
        std::function<bool(const std::string&)> evict;
    };

    /// Replaces any of the same name.
    void put(const std::string& name, Copy copy);
    void forget(const std::string& name);
    /// It ignores a name that no copy has.
    void touch(const std::string& name, std::int64_t when);

    std::uint64_t bytes() const { return m_bytes; }
    std::uint64_t cached_bytes() const { return m_cached_bytes; }

    /// Evicts those last used before that time, oldest first, until `wanted` bytes are freed. Returns how
    /// many are.
    std::uint64_t evict(std::uint64_t wanted, std::int64_t used_before = INT64_MAX);

private:
    using Use = std::pair<std::int64_t, std::string>;

    void erase(const std::string& name);

    std::mutex m_mutex;
    std::unordered_map<std::string, Copy> m_copies;
    std::set<Use> m_by_use;
    std::atomic<std::uint64_t> m_bytes = 0;
    std::atomic<std::uint64_t> m_cached_bytes = 0;
};

} // namespace mirror::store
