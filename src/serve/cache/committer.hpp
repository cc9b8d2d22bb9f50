#pragma once

#include "maintenance.hpp"

namespace mirror::cache {

/// A thread that commits the cache's new entries in groups, so that few requests wait for the disk to sync.
class Committer : util::Immovable {
public:
    Committer(store::CacheEntries& entries, Maintenance& maintenance,
              std::function<void(const std::string&)> on_problem)
        : m_entries(entries), m_maintenance(maintenance), m_on_problem(std::move(on_problem)),
          m_thread([this](const std::stop_token& stop) { run(stop); }) {}

    /// Commits now, on the calling thread. It reports a failure instead of throwing.
    void commit();

private:
    void run(const std::stop_token& stop);

    store::CacheEntries& m_entries;
    Maintenance& m_maintenance;
    std::function<void(const std::string&)> m_on_problem;
    std::jthread m_thread; ///< Last, so that its final commit precedes the other members' destruction.
};

} // namespace mirror::cache
