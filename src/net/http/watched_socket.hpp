#pragma once

#include "mirror/net/http/asio.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

namespace mirror::http {

/// A socket with a watchdog: one timer that closes it when a step has waited too long. A shared_ptr must own
/// it.
class WatchedSocket : public std::enable_shared_from_this<WatchedSocket> {
public:
    using Clock = std::chrono::steady_clock;

    explicit WatchedSocket(Socket connection)
        : socket(std::move(connection)), m_timer(socket.get_executor()) {}

    /// The completion token for one step. Follow the step with `check`.
    auto step() {
        m_deadline = end_of_all ? *end_of_all : Clock::now() + timeout;
        if (!m_is_watching || m_deadline < m_timer.expiry()) {
            watch();
        }
        return asio::redirect_error(asio::use_awaitable, error);
    }

    /// Throws a NetworkError if the step failed or timed out.
    void check(std::string_view action);
    /// The same for what a send that does not wait has just returned. Gives the number of bytes that went.
    std::size_t check_sent(ssize_t result, std::string_view action);

    void disable_delay() { socket.set_option(asio::ip::tcp::no_delay(true), error); }

    /// Sends what the socket takes without waiting, and returns the rest.
    std::string_view send_now(std::string_view bytes, int flags = 0);
    /// The same for two pieces. Returns how many bytes went.
    std::size_t send_now(std::string_view first, std::string_view second);
    Task<> send_all(std::string_view bytes);
    /// About how much the socket would take now.
    std::size_t room();

    Socket socket;
    std::chrono::seconds timeout{60};
    /// If set, it takes the place of `timeout`.
    std::optional<Clock::time_point> end_of_all;
    /// The result of the last step.
    boost::system::error_code error;
    std::atomic<std::uint64_t>* steps = nullptr;

private:
    void watch();
    void on_timer();

    asio::steady_timer m_timer;
    Clock::time_point m_deadline = Clock::time_point::max();
    bool m_is_watching = false;
    bool m_has_timed_out = false;
};

} // namespace mirror::http
