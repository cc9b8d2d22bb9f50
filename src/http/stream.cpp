#include "mirror/http/stream.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

#include <sys/sendfile.h>

#include <utility>

#include <poll.h>

namespace mirror::http {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = util::Error::Kind;

constexpr std::uint64_t k_sendfile_slice = 1024UL * 1024;
constexpr std::uint64_t k_tls_slice = 64UL * 1024;
constexpr std::chrono::seconds k_linger{2};

} // namespace

/// The socket with its watchdog: one timer that closes it when a step has waited too long.
class Stream::State : public std::enable_shared_from_this<State> {
public:
    explicit State(Socket connection) : socket(std::move(connection)), m_timer(socket.get_executor()) {}

    /// The completion token for one step. Follow the step with `check`.
    auto step() {
        m_deadline = Clock::now() + timeout;
        if (!m_watching || m_deadline < m_timer.expiry()) {
            watch();
        }
        return asio::redirect_error(asio::use_awaitable, error);
    }

    void check(std::string_view action) {
        m_deadline = Clock::time_point::max();
        if (steps != nullptr) {
            steps->fetch_add(1, std::memory_order_relaxed);
        }
        if (std::exchange(m_timed_out, false)) {
            throw Timeout(fmt::format("{}: no progress for {} s", action, timeout.count()), {},
                          Kind::transient);
        }
        if (error) {
            throw NetworkError(fmt::format("{}: {}", action, error.message()), {}, Kind::transient);
        }
    }

    void tune() { socket.set_option(asio::ip::tcp::no_delay(true), error); }

    Socket socket;
    std::optional<asio::ssl::stream<Socket&>> tls;
    std::chrono::seconds timeout{60};
    boost::system::error_code error;
    bool truncated = false;
    /// Asio reports the end once. A second read would wait for an event that never comes.
    bool has_ended = false;
    std::atomic<std::uint64_t>* steps = nullptr;

private:
    void watch() {
        m_watching = true;
        m_timer.expires_at(m_deadline);
        m_timer.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
            if (const auto self = weak.lock(); self && !cancelled) {
                self->on_timer();
            }
        });
    }

    void on_timer() {
        m_watching = false;
        if (m_deadline <= Clock::now()) {
            m_timed_out = true;
            boost::system::error_code ignored;
            socket.close(ignored);
        } else if (m_deadline != Clock::time_point::max()) {
            watch();
        }
    }

    asio::steady_timer m_timer;
    Clock::time_point m_deadline = Clock::time_point::max();
    bool m_watching = false;
    bool m_timed_out = false;
};

Stream::Stream(Socket socket) : m_state(std::make_shared<State>(std::move(socket))) {
    m_state->tune();
}

Stream::~Stream() = default;

void Stream::set_timeout(std::chrono::seconds timeout) {
    m_state->timeout = timeout;
}

void Stream::count_steps_in(std::atomic<std::uint64_t>& counter) {
    m_state->steps = &counter;
}

Task<> Stream::connect(const std::string& host, std::uint16_t port,
                       const std::function<void(const std::string&)>& admit) {
    auto& state = *m_state;
    asio::ip::tcp::resolver resolver(state.socket.get_executor());
    const auto service = std::to_string(port);
    const auto addresses =
        co_await resolver.async_resolve(host, service, asio::ip::tcp::resolver::numeric_service,
                                        asio::redirect_error(asio::use_awaitable, state.error));
    if (state.error) {
        throw NetworkError(fmt::format("cannot look up {}: {}", host, state.error.message()), {},
                           state.error == asio::error::host_not_found_try_again ? Kind::transient
                                                                                : Kind::permanent);
    }
    // That an address was tried and failed says more than that another was not allowed.
    std::exception_ptr failure;
    for (const auto& address : addresses) {
        const Endpoint endpoint = address.endpoint();
        try {
            admit(endpoint.address().to_string());
            state.socket.close(state.error);
            co_await state.socket.async_connect(endpoint, state.step());
            state.check(fmt::format("cannot connect to {}:{}", host, port));
            state.tune();
            co_return;
        } catch (const NetworkError&) {
            failure = std::current_exception();
        } catch (const util::Error&) {
            failure = failure ? failure : std::current_exception();
        }
    }
    std::rethrow_exception(failure);
}

Task<> Stream::handshake_as_client(tls::Session session) {
    auto& state = *m_state;
    state.tls.emplace(state.socket, session.release());
    co_await state.tls->async_handshake(asio::ssl::stream_base::client, state.step());
    if (const auto verdict = SSL_get_verify_result(state.tls->native_handle()); verdict != X509_V_OK) {
        throw NetworkError(fmt::format("the server's certificate is not trusted: {}",
                                       X509_verify_cert_error_string(verdict)),
                           "If your network inspects TLS, set SSL_CERT_FILE to its CA certificate.");
    }
    state.check("the TLS handshake failed");
}

Task<> Stream::handshake_as_server(tls::Session session, std::string_view received) {
    auto& state = *m_state;
    state.tls.emplace(state.socket, session.release());
    const asio::const_buffer start(received.data(), received.size());
    co_await state.tls->async_handshake(asio::ssl::stream_base::server, start, state.step());
    state.check("the TLS handshake failed");
}

Task<std::size_t> Stream::read_some(std::span<char> buffer) {
    auto& state = *m_state;
    const asio::mutable_buffer space(buffer.data(), buffer.size());
    std::size_t count = 0;
    if (state.has_ended) {
        co_return count;
    }
    if (state.tls) {
        count = co_await state.tls->async_read_some(space, state.step());
    } else {
        count = co_await state.socket.async_read_some(space, state.step());
    }
    state.truncated = state.error == asio::ssl::error::stream_truncated;
    state.has_ended = state.truncated || state.error == asio::error::eof;
    if (state.has_ended) {
        state.error.clear();
    }
    state.check("the connection broke");
    co_return count;
}

bool Stream::was_truncated() const {
    return m_state->truncated;
}

Task<> Stream::write(std::string_view bytes) {
    auto& state = *m_state;
    while (!bytes.empty()) {
        const asio::const_buffer rest(bytes.data(), bytes.size());
        std::size_t count = 0;
        if (state.tls) {
            count = co_await state.tls->async_write_some(rest, state.step());
        } else {
            count = co_await state.socket.async_write_some(rest, state.step());
        }
        state.check("the connection broke");
        bytes.remove_prefix(count);
    }
}

Task<> Stream::write_file(const util::File& file, std::uint64_t offset, std::uint64_t length) {
    auto& state = *m_state;
    state.socket.native_non_blocking(true);
    for (const auto end = offset + length; offset < end;) {
        ssize_t sent = 0;
        if (state.tls) {
            const auto slice = file.read_at(offset, std::min(end - offset, k_tls_slice));
            co_await write(slice);
            sent = static_cast<ssize_t>(slice.size());
        } else {
            // Waiting before every slice also gives this thread's other connections their turn.
            co_await state.socket.async_wait(Socket::wait_write, state.step());
            state.check("the connection broke");
            auto position = static_cast<off_t>(offset);
            sent = sendfile(state.socket.native_handle(), file.descriptor(), &position,
                            std::min(end - offset, k_sendfile_slice));
            if (sent < 0 && errno != EAGAIN && errno != EINTR) {
                state.error.assign(errno, boost::system::system_category());
                state.check("the transfer broke");
            }
        }
        if (sent == 0) {
            throw util::Error("the stored file has shrunk", "Run `mirror check --deep`.");
        }
        offset += static_cast<std::uint64_t>(std::max<ssize_t>(sent, 0));
    }
}

Task<> Stream::close() {
    auto& state = *m_state;
    state.timeout = k_linger;
    if (state.tls) {
        SSL_set_shutdown(state.tls->native_handle(), SSL_RECEIVED_SHUTDOWN); // Do not wait for the peer's.
        co_await state.tls->async_shutdown(state.step());
    }
    if (state.has_ended) {
        co_return;
    }
    // Closing over unread bytes would reset the connection, and the peer could lose the reply.
    state.socket.shutdown(Socket::shutdown_send, state.error);
    std::string discarded(16UL * 1024, '\0');
    const asio::mutable_buffer space(discarded.data(), discarded.size());
    for (const auto end = Clock::now() + k_linger; !state.error && Clock::now() < end;) {
        co_await state.socket.async_read_some(space, state.step());
    }
}

void Stream::abort() {
    auto& state = *m_state;
    state.socket.set_option(Socket::linger(true, 0), state.error);
    state.socket.close(state.error);
}

Socket Stream::release() {
    return std::move(m_state->socket);
}

bool Stream::is_quiet() {
    pollfd wanted = {m_state->socket.native_handle(), POLLIN, 0};
    return poll(&wanted, 1, 0) == 0;
}

} // namespace mirror::http
