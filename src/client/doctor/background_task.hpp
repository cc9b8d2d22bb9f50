#pragma once

#include "mirror/util/handle.hpp"

#include <future>
#include <optional>
#include <thread>

namespace mirror::doctor {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline after(std::chrono::seconds limit) {
    return std::chrono::steady_clock::now() + limit;
}

/// Leaves a thread to itself. The process will then end without destroying what that thread may still use.
void abandon(std::jthread& thread);

/// Work on a thread of its own, which can be given up even where it cannot be interrupted, as in a name
/// lookup or on a dead NFS mount. So the work must own all that it uses.
template <typename T>
class BackgroundTask : util::Immovable {
public:
    explicit BackgroundTask(std::function<T(std::stop_token)> work) {
        std::packaged_task<T(std::stop_token)> task(std::move(work));
        m_result = task.get_future();
        m_thread = std::jthread(std::move(task));
    }

    /// Nothing if it is late. Throws what the work threw. Call it once.
    std::optional<T> result_by(Deadline deadline) {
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
