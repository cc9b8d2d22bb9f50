#include "committer.hpp"

namespace mirror::cache {

void Committer::run(const std::stop_token& stop) {
    using namespace std::chrono_literals;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (m_entries.wait_for_changes(stop)) {
        // Let a burst of downloads end first, but keep no entry waiting for long.
        const auto latest = std::chrono::steady_clock::now() + 1s;
        for (std::optional<std::uint32_t> seen; std::chrono::steady_clock::now() < latest;) {
            if (const auto count = m_entries.change_count(); std::exchange(seen, count) == count) {
                break;
            }
            stopped.wait_for(lock, stop, 30ms, [] { return false; });
        }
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
