#include "committer.hpp"

namespace mirror::cache {

void Committer::run(const std::stop_token& stop) {
    // How long a change waits for others to share its commit.
    constexpr std::chrono::milliseconds k_gathering{100};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (m_entries.wait_for_changes(stop)) {
        stopped.wait_for(lock, stop, k_gathering, [] { return false; });
        commit();
    }
}

void Committer::commit() {
    try {
        m_entries.commit();
    } catch (const std::exception& error) {
        m_on_problem("the latest downloads were delivered but not kept: " + util::describe(error));
    }
    m_maintenance.note_growth();
}

} // namespace mirror::cache
