#include "miss_recorder.hpp"

#include <utility>

namespace mirror::daemon {
namespace {

void count_in(std::map<std::string, model::Miss>& misses, model::Miss miss) {
    const auto key =
        util::join({miss.kind, miss.describe(), miss.ecosystem, miss.runtime, miss.platform}, " ");
    if (const auto known = misses.find(key); known != misses.end()) {
        miss.count += known->second.count;
        known->second = std::move(miss);
    } else if (misses.size() < store::MissList::k_capacity) {
        misses.emplace(key, std::move(miss));
    }
}

std::vector<model::Miss> as_list(const std::map<std::string, model::Miss>& misses) {
    std::vector<model::Miss> list;
    list.reserve(misses.size());
    for (const auto& entry : misses) {
        list.push_back(entry.second);
    }
    return list;
}

} // namespace

MissRecorder::MissRecorder(store::Store& store, Log& log)
    : m_list(store), m_log(log), m_thread([this](const std::stop_token& stop) { keep_writing(stop); }) {}

void MissRecorder::add(model::Miss miss) {
    miss.url.resize(std::min(miss.url.size(), model::Miss::k_longest_text));
    miss.detail.resize(std::min(miss.detail.size(), model::Miss::k_longest_text));
    miss.last_seen = util::timestamp();
    const std::scoped_lock lock(m_mutex);
    count_in(m_seen, miss);
    count_in(m_unwritten, std::move(miss));
    m_added.notify_one();
}

std::vector<model::Miss> MissRecorder::seen() {
    const std::scoped_lock lock(m_mutex);
    return as_list(m_seen);
}

void MissRecorder::keep_writing(const std::stop_token& stop) {
    // Each write syncs the disk and holds lookups back, so a flood of misses must not become a flood of
    // writes.
    constexpr std::chrono::milliseconds k_gap{250};
    std::unique_lock lock(m_mutex);
    while (m_added.wait(lock, stop, [this] { return !m_unwritten.empty(); })) {
        const auto batch = std::exchange(m_unwritten, {});
        lock.unlock();
        write(batch);
        lock.lock();
        m_added.wait_for(lock, stop, k_gap, [] { return false; });
    }
}

void MissRecorder::write(const Misses& batch) {
    try {
        m_list.add(as_list(batch));
    } catch (const std::exception& error) {
        m_log.problem("the list of misses was not updated: " + util::describe(error));
    }
}

} // namespace mirror::daemon
