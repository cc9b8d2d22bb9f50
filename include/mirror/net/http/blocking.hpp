#pragma once

#include "mirror/net/http/asio.hpp"
#include "mirror/util/handle.hpp"

#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

namespace mirror::http {

/// Runs coroutines for code that may block. Several threads may use it at once, each with an event loop of
/// its own. The loops are used again, and so are the connections that they keep.
class BlockingRunner : util::Immovable {
public:
    BlockingRunner();
    ~BlockingRunner();

    /// Runs `task` to its end on this thread, and throws what it throws. Also throws if `stop` is requested.
    void run(Task<> task, const std::stop_token& stop = {});

private:
    std::unique_ptr<asio::io_context> take_loop();

    std::mutex m_mutex;
    std::vector<std::unique_ptr<asio::io_context>> m_idle_loops;
};

} // namespace mirror::http
