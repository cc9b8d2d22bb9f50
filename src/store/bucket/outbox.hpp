#pragma once

#include "mirror/util/handle.hpp"

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <set>
#include <vector>

namespace mirror::bucket {

/// The records that this daemon has yet to update in the bucket. Safe to use from several threads.
class Outbox {
public:
    struct Item {
        /// The record's.
        std::string key;
        std::string subject;
        /// As UrlChange's.
        std::set<std::string> removed{};
        bool is_use = false;
        /// It is sent alone, so that small ones need not wait for it.
        bool is_large = false;
    };

    /// Merges it with any that waits for the same record.
    void add(Item item);
    /// Waits for one large item or some small ones, of which none is being sent. Empty if `stop` comes first.
    std::vector<Item> take(const std::stop_token& stop);
    /// Call it for all that `take` gave, after adding again any that were not sent.
    void finish(const std::vector<Item>& items, bool has_failed);

    /// True while items wait or are being sent, unless sending fails.
    bool is_busy() const;
    /// Waits while it is busy, but no longer than that. Returns whether all was sent.
    bool wait_until_idle(std::chrono::seconds longest);

    /// Tells whether what was read from the bucket while this lives may lack a change of this daemon's.
    class Watch : util::Immovable {
    public:
        explicit Watch(Outbox& outbox);
        ~Watch();

        bool has_changed(const std::string& key) const;

    private:
        Outbox& m_outbox;
        std::list<std::set<std::string>>::iterator m_finished;
    };

private:
    std::vector<Item> take_ready();
    bool has_work() const { return !m_is_failing && !(m_waiting.empty() && m_sending.empty()); }

    mutable std::mutex m_mutex;
    std::condition_variable_any m_changed;
    /// The oldest first.
    std::list<Item> m_queue;
    std::map<std::string, std::list<Item>::iterator> m_waiting;
    std::set<std::string> m_sending;
    std::size_t m_large_being_sent = 0;
    bool m_is_failing = false;
    /// For each Watch, the keys that were sent since it began.
    std::list<std::set<std::string>> m_watches;
};

} // namespace mirror::bucket
