#include "mirror/net/http/blocking.hpp"

#include "mirror/util/jobs.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace mirror::http {

BlockingRunner::BlockingRunner() = default;

BlockingRunner::~BlockingRunner() = default;

std::unique_ptr<asio::io_context> BlockingRunner::take_loop() {
    const std::scoped_lock lock(m_mutex);
    if (m_idle_loops.empty()) {
        return std::make_unique<asio::io_context>(1);
    }
    auto loop = std::move(m_idle_loops.back());
    m_idle_loops.pop_back();
    loop->restart();
    return loop;
}

void BlockingRunner::run(Task<> task, const std::stop_token& stop) {
    std::exception_ptr failure;
    auto loop = take_loop();
    asio::co_spawn(*loop, std::move(task), [&](std::exception_ptr error) {
        failure = std::move(error);
        loop->stop(); // The timers of idle connections would keep it running.
    });
    {
        const std::stop_callback on_stop(stop, [&] { loop->stop(); });
        loop->run();
    }
    util::throw_if_stopped(stop); // Destroys the loop, and with it the unfinished task.
    const std::scoped_lock lock(m_mutex);
    m_idle_loops.push_back(std::move(loop));
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace mirror::http
