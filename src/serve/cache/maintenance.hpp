#pragma once

#include "mirror/store/store.hpp"

#include <condition_variable>
#include <set>
#include <thread>

namespace mirror::cache {

/// A thread that saves last-use times, evicts, keeps the filters of keys current, and repacks repositories
/// that have too many packs.
class Maintenance : util::Immovable {
public:
    Maintenance(store::Store& store, std::function<void(const std::string&)> on_problem)
        : m_index(store.index), m_cache(store.cache), m_on_problem(std::move(on_problem)),
          m_thread([this](const std::stop_token& stop) { run(stop); }) {}

    void set_limit(std::uint64_t bytes);
    void note_growth();
    void note_fetch(const std::string& repository_key);
    void stop() { m_thread = {}; }

private:
    void run(const std::stop_token& stop);
    void repack(const std::string& key, const std::stop_token& stop);
    void attempt(const std::stop_token& stop, const std::function<void()>& task);

    store::Index& m_index;
    store::Cache& m_cache;
    std::function<void(const std::string&)> m_on_problem;
    std::mutex m_mutex;
    std::condition_variable_any m_woken;
    std::uint64_t m_limit = UINT64_MAX;
    bool m_has_grown = false;
    std::set<std::string> m_fetched;
    std::jthread m_thread; ///< Last, so that it is joined before the other members are destroyed.
};

} // namespace mirror::cache
