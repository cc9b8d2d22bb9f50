#pragma once

#include "mirror/util/file.hpp"

#include <array>
#include <mutex>

namespace mirror::store {

class Layout;

/// Tells other processes that a daemon has cache entries to commit, so that they can wait for them. An
/// announcement is a lock on one of a few files. Safe to use from several threads.
class Announcements {
public:
    using Held = std::shared_ptr<const util::FileLock>;

    explicit Announcements(const Layout& layout) : m_layout(layout) {}

    /// It never waits. Null if other daemons hold every file.
    Held announce();
    /// The numbers of the files that other processes hold.
    std::vector<unsigned> others();
    /// Waits until those announcements end, but not for long.
    void wait_for_others(const util::OnWarning& on_warning);

private:
    static constexpr unsigned k_files = 8;

    bool is_held(unsigned number) const;

    const Layout& m_layout;
    std::mutex m_mutex;
    std::array<std::weak_ptr<const util::FileLock>, k_files> m_own;
    unsigned m_next = 0;
};

} // namespace mirror::store
