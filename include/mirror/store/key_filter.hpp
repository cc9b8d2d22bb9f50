#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace mirror::store {

/// A Bloom filter of a table's keys, in 2 MiB, which shows most misses without a look at the database. It
/// only ever gains keys. Safe to use from several threads.
class KeyFilter {
public:
    /// Returns some of the keys that sort after `last`, in order, and none at the end.
    using NextKeys = std::function<std::vector<std::string>(const std::string& last)>;

    void add(std::string_view key);
    /// False whenever in doubt, such as when the database no longer has the version that the filter has read.
    bool lacks(std::string_view key, std::uint32_t version) const;
    /// Reads all the keys if the version has changed, unless that would take over a twentieth of the time.
    /// Only one thread may call it.
    void refresh(const std::function<std::uint32_t()>& version, const NextKeys& next_keys);

private:
    mutable std::mutex m_mutex;
    std::vector<bool> m_bits;
    std::optional<std::uint32_t> m_version;
    std::chrono::steady_clock::time_point m_next_refresh;
};

} // namespace mirror::store
