#pragma once

#include "mirror/http/asio.hpp"
#include "mirror/util/handle.hpp"

#include <functional>

namespace mirror::http {

/// Accepts connections and spreads them over a fixed number of I/O threads, each with its own event loop.
/// A pool of workers takes whatever could block.
class Server : util::Immovable {
public:
    using Handler = std::function<Task<>(Socket)>;
    /// Hears of failures that no connection can be told of.
    using OnError = std::function<void(const std::exception&)>;

    Server(std::size_t io_threads, Handler handler, OnError on_error);
    /// Drops all connections, and waits for the threads.
    ~Server();

    /// Binds, and returns the address with the port that was chosen if it was 0. Call it before `start`.
    Endpoint listen(const Endpoint& endpoint);
    void start();

    /// Runs `job` on a worker, and resumes the caller on its own thread. Exceptions pass through.
    Task<> offload(const std::function<void()>& job);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

/// ADDRESS:PORT, with brackets round an IPv6 address.
std::string to_string(const Endpoint& endpoint);

} // namespace mirror::http
