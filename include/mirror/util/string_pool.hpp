#pragma once

#include "mirror/util/handle.hpp"

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>

namespace mirror::util {

/// Keeps one copy of each string that is in use. It must outlive them all. Safe to use from several threads.
class StringPool : Immovable {
public:
    using Shared = std::shared_ptr<const std::string>;

    Shared share(std::string text);
    /// About how much memory the strings take.
    std::size_t size() const { return m_size; }

private:
    std::mutex m_mutex;
    std::unordered_map<std::string_view, std::weak_ptr<const std::string>> m_strings;
    std::atomic<std::size_t> m_size = 0;
};

} // namespace mirror::util
