#include "outbox.hpp"

namespace mirror::bucket {

void Outbox::add(Item item) {
    const std::scoped_lock lock(m_mutex);
    if (const auto waiting = m_waiting.find(item.key); waiting != m_waiting.end()) {
        auto& known = *waiting->second;
        known.removed.merge(item.removed);
        known.is_use |= item.is_use;
        known.is_large |= item.is_large;
    } else {
        const auto place = m_queue.insert(m_queue.end(), std::move(item));
        m_waiting.emplace(place->key, place);
    }
    m_changed.notify_all();
}

std::vector<Outbox::Item> Outbox::take_ready() {
    constexpr std::size_t k_largest_batch = 64;
    constexpr std::size_t k_most_large = 2;
    std::vector<Item> items;
    for (auto next = m_queue.begin(); next != m_queue.end() && items.size() < k_largest_batch;) {
        const auto item = next++;
        if (m_sending.contains(item->key) ||
            (item->is_large && (!items.empty() || m_large_being_sent == k_most_large))) {
            continue;
        }
        m_sending.insert(item->key);
        m_waiting.erase(item->key);
        items.push_back(std::move(*item));
        m_queue.erase(item);
        if (items.back().is_large) {
            ++m_large_being_sent;
            break;
        }
    }
    return items;
}

std::vector<Outbox::Item> Outbox::take(const std::stop_token& stop) {
    std::unique_lock lock(m_mutex);
    std::vector<Item> items;
    m_changed.wait(lock, stop, [&] { return !stop.stop_requested() && !(items = take_ready()).empty(); });
    return items;
}

void Outbox::finish(const std::vector<Item>& items, bool has_failed) {
    const std::scoped_lock lock(m_mutex);
    for (const auto& item : items) {
        m_sending.erase(item.key);
        m_large_being_sent -= item.is_large ? 1 : 0;
        for (auto& finished : m_watches) {
            finished.insert(item.key);
        }
    }
    m_is_failing = has_failed;
    m_changed.notify_all();
}

bool Outbox::is_busy() const {
    const std::scoped_lock lock(m_mutex);
    return has_work();
}

bool Outbox::wait_until_idle(std::chrono::seconds longest) {
    std::unique_lock lock(m_mutex);
    m_changed.wait_for(lock, longest, [this] { return !has_work(); });
    return m_waiting.empty() && m_sending.empty();
}

Outbox::Watch::Watch(Outbox& outbox) : m_outbox(outbox) {
    const std::scoped_lock lock(outbox.m_mutex);
    m_finished = outbox.m_watches.emplace(outbox.m_watches.end());
}

Outbox::Watch::~Watch() {
    const std::scoped_lock lock(m_outbox.m_mutex);
    m_outbox.m_watches.erase(m_finished);
}

bool Outbox::Watch::has_changed(const std::string& key) const {
    const std::scoped_lock lock(m_outbox.m_mutex);
    return m_outbox.m_waiting.contains(key) || m_outbox.m_sending.contains(key) || m_finished->contains(key);
}

} // namespace mirror::bucket
