#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace mirror::util {

/// Lists objects for as long as others keep them. Safe to use from several threads.
template <typename Item>
class WeakList {
public:
    void add(const std::shared_ptr<Item>& item) {
        const std::scoped_lock lock(m_mutex);
        std::erase_if(m_items, [&](const auto& listed) { return listed.expired() || listed.lock() == item; });
        m_items.insert(m_items.begin(), item);
    }

    /// The latest comes first.
    std::vector<std::shared_ptr<Item>> items() const {
        std::vector<std::shared_ptr<Item>> alive;
        const std::scoped_lock lock(m_mutex);
        for (const auto& listed : m_items) {
            if (auto item = listed.lock()) {
                alive.push_back(std::move(item));
            }
        }
        return alive;
    }

private:
    mutable std::mutex m_mutex;
    std::vector<std::weak_ptr<Item>> m_items;
};

} // namespace mirror::util
