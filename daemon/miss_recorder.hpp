#pragma once

#include "log.hpp"
#include "mirror/store/misses.hpp"

#include <condition_variable>
#include <thread>
#include <utility>

namespace mirror::daemon {

/// Collects misses, and writes them to the store in batches from a thread of its own.
class MissRecorder {
public:
    MissRecorder(store::Store& store, Log& log)
        : m_list(store), m_log(log), m_thread([this](const std::stop_token& stop) { write_batches(stop); }) {}

    void add(model::Miss miss) {
        miss.url.resize(std::min(miss.url.size(), model::Miss::k_longest_text));
        miss.detail.resize(std::min(miss.detail.size(), model::Miss::k_longest_text));
        miss.last_seen = util::timestamp();
        const std::scoped_lock lock(m_mutex);
        count_in(m_seen, miss);
        count_in(m_unwritten, std::move(miss));
        m_added.notify_one();
    }

    /// Takes the misses that these mounted bundles answer off the store's list.
    void forget_answered_by(const store::Scope& bundles) {
        try {
            m_list.forget_answered_by(bundles);
        } catch (const std::exception& error) {
            report(error);
        }
    }

    /// Each distinct miss since the start, up to the capacity of the store's list.
    std::vector<model::Miss> seen() {
        const std::scoped_lock lock(m_mutex);
        return as_list(m_seen);
    }

private:
    using Misses = std::map<std::string, model::Miss>;

    static void count_in(Misses& misses, model::Miss miss) {
        const auto key = miss.key();
        if (const auto known = misses.find(key); known != misses.end()) {
            miss.count += known->second.count;
            known->second = std::move(miss);
        } else if (misses.size() < store::MissList::k_capacity) {
            misses.emplace(key, std::move(miss));
        }
    }

    static std::vector<model::Miss> as_list(const Misses& misses) {
        std::vector<model::Miss> list;
        list.reserve(misses.size());
        for (const auto& entry : misses) {
            list.push_back(entry.second);
        }
        return list;
    }

    void report(const std::exception& error) {
        m_log.problem("the list of misses was not updated: " + util::describe(error));
    }

    void write_batches(const std::stop_token& stop) {
        // Each write syncs the disk, so limit how often a flood of misses causes one.
        constexpr std::chrono::milliseconds k_batch_interval{250};
        std::unique_lock lock(m_mutex);
        while (m_added.wait(lock, stop, [this] { return !m_unwritten.empty(); })) {
            const auto batch = std::exchange(m_unwritten, {});
            lock.unlock();
            try {
                m_list.add(as_list(batch));
            } catch (const std::exception& error) {
                report(error);
            }
            lock.lock();
            m_added.wait_for(lock, stop, k_batch_interval, [] { return false; });
        }
    }

    store::MissList m_list;
    Log& m_log;
    std::mutex m_mutex;
    std::condition_variable_any m_added;
    Misses m_seen;
    Misses m_unwritten;
    std::jthread m_thread; ///< Last, so that it finishes writing before the others are destroyed.
};

} // namespace mirror::daemon
