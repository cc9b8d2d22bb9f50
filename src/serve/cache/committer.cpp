#include "committer.hpp"

#include "mirror/util/jobs.hpp"

namespace mirror::cache {

void Committer::run(const std::stop_token& stop) {
    using namespace std::chrono_literals;
    while (m_entries.wait_for_changes(stop)) {
        // Let a burst of small downloads end first, but leave little for a crash to lose.
        constexpr std::uint64_t k_most_waiting = 16ULL << 20U;
        const auto latest = std::chrono::steady_clock::now() + 1s;
        std::optional<std::uint32_t> seen;
        while (std::chrono::steady_clock::now() < latest && m_entries.waiting_bytes() < k_most_waiting) {
            if (const auto count = m_entries.change_count(); std::exchange(seen, count) == count) {
                break;
            }
            util::sleep_for(30ms, stop);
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
