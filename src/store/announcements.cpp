#include "mirror/store/announcements.hpp"

#include "layout.hpp"

#include <unistd.h>

#include <thread>

namespace mirror::store {

Announcements::Held Announcements::announce() {
    const std::scoped_lock lock(m_mutex);
    // The files take turns, so that each is free most of the time, however busy the daemon is.
    for (unsigned tries = 0; tries < k_files; ++tries) {
        const auto number = m_next++ % k_files;
        const auto file = m_layout.cache_commit_lock(number);
        if (auto taken = util::FileLock::try_acquire(file, util::FileLock::Mode::exclusive)) {
            m_layout.give_to_owner(file);
            auto held = std::make_shared<const util::FileLock>(std::move(*taken));
            m_own.at(number) = held;
            return held;
        }
    }
    return nullptr;
}

bool Announcements::is_held(unsigned number) const {
    const auto file = m_layout.cache_commit_lock(number);
    return access(file.c_str(), R_OK) == 0 &&
           !util::FileLock::try_acquire(file, util::FileLock::Mode::shared);
}

std::vector<unsigned> Announcements::others() {
    std::vector<unsigned> held;
    for (unsigned number = 0; number < k_files; ++number) {
        if (const std::scoped_lock lock(m_mutex); m_own.at(number).expired() && is_held(number)) {
            held.push_back(number);
        }
    }
    return held;
}

void Announcements::wait_for_others(const util::OnWarning& on_warning) {
    using namespace std::chrono_literals;
    auto held = others();
    for (const auto deadline = std::chrono::steady_clock::now() + 30s; !held.empty();) {
        if (std::chrono::steady_clock::now() > deadline) {
            on_warning(util::Error("a daemon is slow to save its latest downloads, so they are left out",
                                   "If they matter, try again."));
            break;
        }
        std::this_thread::sleep_for(5ms);
        std::erase_if(held, [this](unsigned number) { return !is_held(number); });
    }
}

} // namespace mirror::store
