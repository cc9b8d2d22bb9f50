#pragma once

#include "mirror/util/handle.hpp"

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <optional>
#include <thread>

namespace mirror::doctor {

/// Detaches a thread, and makes the process skip its exit handlers, which would destroy what the thread uses.
inline void abandon(std::jthread& thread) {
    thread.detach();
    // The newest handler runs first, so this precedes OpenSSL's clean-up and all static destructors.
    on_exit(
        [](int status, void* /*argument*/) {
            std::fflush(nullptr);
            std::_Exit(status);
        },
        nullptr);
}

/// Runs work on its own thread. The caller can stop waiting even if the work is stuck, as in a name lookup or
/// on a dead NFS mount, so the work must own everything that it uses.
template <typename T>
class BackgroundTask : util::Immovable {
public:
    explicit BackgroundTask(std::function<T(std::stop_token)> work) {
        std::packaged_task<T(std::stop_token)> task(std::move(work));
        m_result = task.get_future();
        m_thread = std::jthread(std::move(task));
    }

    /// Returns nothing if the deadline passes, and rethrows what the work threw. Call it only once.
    std::optional<T> result_by(std::chrono::steady_clock::time_point deadline) {
        if (m_result.wait_until(deadline) == std::future_status::ready) {
            m_thread.join();
            return m_result.get();
        }
        m_thread.request_stop();
        if (m_result.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
            abandon(m_thread);
        }
        return std::nullopt;
    }

private:
    std::future<T> m_result;
    std::jthread m_thread;
};

} // namespace mirror::doctor
