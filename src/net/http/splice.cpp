#include "mirror/net/http/splice.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>

namespace mirror::http {
namespace {

using Clock = std::chrono::steady_clock;

struct Tunnel {
    Tunnel(TunnelEnd& client, TunnelEnd& server)
        : ends{std::move(client), std::move(server)}, timer(ends[0].socket.get_executor()) {}

    void close() {
        for (auto& end : ends) {
            boost::system::error_code ignored;
            end.socket.close(ignored);
        }
    }

    std::array<TunnelEnd, 2> ends;
    asio::steady_timer timer;
    std::array<std::uint64_t, 2> delivered{};
    Clock::time_point last_moved = Clock::now();
    int open_directions = 2;
};

Task<> copy(std::shared_ptr<Tunnel> tunnel, std::size_t from, std::atomic<std::uint64_t>* steps) {
    auto& source = tunnel->ends.at(from);
    auto& target = tunnel->ends.at(1 - from).socket;
    boost::system::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);

    auto buffer = std::move(source.received);
    auto count = buffer.size();
    buffer.resize(std::max<std::size_t>(count, 32UL * 1024));
    while (!error) {
        const asio::const_buffer bytes(buffer.data(), count);
        const auto written = co_await asio::async_write(target, bytes, token);
        tunnel->delivered.at(1 - from) += written;
        tunnel->last_moved = Clock::now();
        if (steps != nullptr) {
            steps->fetch_add(1, std::memory_order_relaxed);
        }
        if (!error) {
            const asio::mutable_buffer space(buffer.data(), buffer.size());
            count = co_await source.socket.async_read_some(space, token);
        }
    }
    if (error == asio::error::eof) {
        target.shutdown(Socket::shutdown_send, error);
    } else {
        tunnel->close();
    }
    --tunnel->open_directions;
    tunnel->timer.cancel();
}

} // namespace

Task<std::uint64_t> splice(TunnelEnd& client, TunnelEnd& server, std::chrono::seconds longest_idle,
                           std::atomic<std::uint64_t>* steps) {
    const auto tunnel = std::make_shared<Tunnel>(client, server);
    for (std::size_t from = 0; from < 2; ++from) {
        asio::co_spawn(tunnel->timer.get_executor(), copy(tunnel, from, steps), asio::detached);
    }
    while (tunnel->open_directions > 0 && Clock::now() < tunnel->last_moved + longest_idle) {
        tunnel->timer.expires_at(tunnel->last_moved + longest_idle);
        boost::system::error_code woken;
        co_await tunnel->timer.async_wait(asio::redirect_error(asio::use_awaitable, woken));
    }
    tunnel->close();
    co_return tunnel->delivered[0];
}

} // namespace mirror::http
