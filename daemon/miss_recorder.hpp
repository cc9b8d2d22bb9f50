#pragma once

#include "log.hpp"
#include "mirror/store/misses.hpp"

#include <condition_variable>
#include <thread>

namespace mirror::daemon {

/// Collects misses, and writes them to the store in batches from a thread of its own.
class MissRecorder {
public:
    MissRecorder(store::Store& store, Log& log);

    void add(model::Miss miss);
    /// Each distinct miss since the start, up to the capacity of the store's list.
    std::vector<model::Miss> seen();

private:
    using Misses = std::map<std::string, model::Miss>;

    void keep_writing(const std::stop_token& stop);
    void write(const Misses& batch);

    store::MissList m_list;
    Log& m_log;
    std::mutex m_mutex;
    std::condition_variable_any m_added;
    Misses m_seen;
    Misses m_unwritten;
    std::jthread m_thread; ///< Last, so that it writes what is left and ends before the rest goes.
};

} // namespace mirror::daemon
