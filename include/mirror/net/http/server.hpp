#pragma once

#include "mirror/net/http/endpoint.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <chrono>
#include <functional>

namespace mirror::http {

/// Accepts connections and spreads them over a fixed number of I/O threads, each with its own event loop.
/// A pool of workers takes whatever could block.
class Server : util::Immovable {
public:
    using Handler = std::function<Task<>(Socket)>;
    /// Gets the failures that cannot be reported to any client.
    using OnError = std::function<void(const std::exception&)>;

    /// Workers mostly wait for the disk or for git, so there are more of them than cores.
    static constexpr std::size_t k_usual_workers = 16;

    Server(std::size_t io_threads, OnError on_error, std::size_t workers = k_usual_workers);
    /// Drops all connections, and waits for the threads.
    ~Server();

    /// Binds, and returns the address with the port that was chosen if it was 0.
    Endpoint listen(const Endpoint& endpoint, Handler handler);
    /// The same, for a socket that is listening already.
    Endpoint adopt(util::File socket, Handler handler);
    void start();
    /// Closes a listening socket. Its connections go on.
    void stop_listening(const Endpoint& endpoint);

    /// Runs `job` on a worker, and resumes the caller on its own thread. Exceptions pass through.
    Task<> offload(const std::function<void()>& job);
    /// The same on other workers, for a job that many clients may wait minutes for, so that the rest go on.
    Task<> offload_slow(const std::function<void()>& job);
    /// Starts a task that nobody waits for, on an I/O thread's executor.
    void spawn(const asio::any_io_executor& executor, Task<> task);

    /// True if every I/O thread runs a posted job within `timeout`.
    bool is_responsive(std::chrono::milliseconds timeout);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::http
