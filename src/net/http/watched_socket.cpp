#include "watched_socket.hpp"

#include "mirror/net/http/stream.hpp"

#include <fmt/core.h>

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <utility>

namespace mirror::http {

void WatchedSocket::check(std::string_view action) {
    using Cause = util::Error::Cause;
    m_deadline = Clock::time_point::max();
    if (steps != nullptr) {
        steps->fetch_add(1, std::memory_order_relaxed);
    }
    if (std::exchange(m_has_timed_out, false)) {
        throw NetworkError(fmt::format("{}: no progress for {} s", action, timeout.count()), {},
                           util::Error::Kind::transient, Cause::timeout);
    }
    if (error) {
        throw NetworkError(fmt::format("{}: {}", action, error.message()), {}, util::Error::Kind::transient,
                           error == asio::error::connection_refused ? Cause::connection_refused
                                                                    : Cause::other);
    }
}

std::size_t WatchedSocket::check_sent(ssize_t result, std::string_view action) {
    error.assign(result >= 0 || errno == EAGAIN || errno == EINTR ? 0 : errno,
                 boost::system::system_category());
    check(action);
    return static_cast<std::size_t>(std::max<ssize_t>(result, 0));
}

std::string_view WatchedSocket::send_now(std::string_view bytes, int flags) {
    const auto result =
        send(socket.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL | flags);
    return bytes.substr(check_sent(result, "the connection broke"));
}

std::size_t WatchedSocket::send_now(std::string_view first, std::string_view second) {
    const std::array pieces = {asio::buffer(first), asio::buffer(second)};
    if (!socket.non_blocking()) {
        socket.non_blocking(true);
    }
    const auto count = socket.write_some(pieces, error);
    if (error == asio::error::would_block) {
        error.clear();
    }
    check("the connection broke");
    return count;
}

Task<> WatchedSocket::send_all(std::string_view bytes) {
    while (!bytes.empty()) {
        const asio::const_buffer rest(bytes.data(), bytes.size());
        const auto count = co_await socket.async_write_some(rest, step());
        check("the connection broke");
        bytes.remove_prefix(count);
    }
}

std::size_t WatchedSocket::room() {
    int capacity = 0;
    int queued = 0;
    socklen_t size = sizeof(capacity);
    getsockopt(socket.native_handle(), SOL_SOCKET, SO_SNDBUF, &capacity, &size);
    ioctl(socket.native_handle(), SIOCOUTQ, &queued);
    const int for_content = capacity / 4 * 3; // The kernel's own records take some of it.
    return static_cast<std::size_t>(std::max(for_content - queued, 0));
}

void WatchedSocket::watch() {
    m_is_watching = true;
    m_timer.expires_at(m_deadline);
    m_timer.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
        if (const auto self = weak.lock(); self && !cancelled) {
            self->on_timer();
        }
    });
}

void WatchedSocket::on_timer() {
    m_is_watching = false;
    if (m_deadline <= Clock::now()) {
        m_has_timed_out = true;
        boost::system::error_code ignored;
        socket.close(ignored);
    } else if (m_deadline != Clock::time_point::max()) {
        watch();
    }
}

} // namespace mirror::http
