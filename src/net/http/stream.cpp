#include "mirror/net/http/stream.hpp"

#include "tls_layer.hpp"
#include "watched_socket.hpp"

#include <fmt/core.h>

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <utility>

namespace mirror::http {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = util::Error::Kind;

constexpr std::uint64_t k_sendfile_slice = 4UL << 20U;
constexpr std::size_t k_tls_record = 16UL * 1024;
constexpr std::size_t k_tls_slice = 16 * k_tls_record;
constexpr std::chrono::seconds k_linger{2};

/// Buffers that a thread's connections share, each only until it next waits.
struct ThreadBuffers {
    std::vector<char> plain = std::vector<char>(k_tls_slice);
    std::string sealed;
};

ThreadBuffers& thread_buffers() {
    thread_local ThreadBuffers bench;
    return bench;
}

} // namespace

/// The socket, with any TLS that is on it.
class Stream::State : public WatchedSocket {
public:
    using WatchedSocket::WatchedSocket;

    /// Returns the ciphertext that the socket did not take.
    std::string seal_and_send(std::string_view bytes) {
        auto& sealed = thread_buffers().sealed;
        sealed.clear();
        tls->encrypt(bytes, sealed);
        return std::string(send_now(sealed));
    }

    /// Encrypts only as much as the socket takes now. Any more would wait in memory, for each slow client.
    std::size_t most_to_seal() {
        return std::clamp(room() / k_tls_record * k_tls_record, k_tls_record, k_tls_slice);
    }

    Task<> shake_hands() {
        std::string buffer(k_tls_record / 4, '\0');
        const asio::mutable_buffer space(buffer.data(), buffer.size());
        for (bool is_done = false; !is_done;) {
            std::string outgoing;
            try {
                is_done = tls->handshake(outgoing);
            } catch (const NetworkError&) {
                // What is to be sent is now an alert, which tells the peer why.
                send(socket.native_handle(), outgoing.data(), outgoing.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
                throw;
            }
            co_await send_all(outgoing);
            if (!is_done) {
                const auto count = co_await socket.async_read_some(space, step());
                check("the TLS handshake failed");
                tls->feed({buffer.data(), count});
            }
        }
    }

    std::optional<TlsLayer> tls;
    bool truncated = false;
    /// Asio reports the end once. A second read would wait for an event that never comes.
    bool has_ended = false;
};

Stream::Stream(Socket socket) : m_state(std::make_shared<State>(std::move(socket))) {
    m_state->disable_delay();
}

Stream::~Stream() = default;

void Stream::set_timeout(std::chrono::seconds timeout) {
    m_state->timeout = timeout;
    m_state->end_of_all.reset();
}

void Stream::set_time_limit(std::chrono::seconds limit) {
    m_state->timeout = limit;
    m_state->end_of_all = Clock::now() + limit;
}

void Stream::count_steps_in(std::atomic<std::uint64_t>& counter) {
    m_state->steps = &counter;
}

void Stream::keep_pace_with_peer() {
    constexpr int k_most_unsent = 128 * 1024;
    setsockopt(m_state->socket.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &k_most_unsent,
               sizeof k_most_unsent);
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
    // A failed connection is more useful to report than another address that was not allowed.
    std::exception_ptr failure;
    for (const auto& address : addresses) {
        const Endpoint endpoint = address.endpoint();
        try {
            admit(endpoint.address().to_string());
            state.socket.close(state.error);
            co_await state.socket.async_connect(endpoint, state.step());
            state.check(fmt::format("cannot connect to {}:{}", host, port));
            state.disable_delay();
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
    m_state->tls.emplace(std::move(session), TlsLayer::Side::client);
    return m_state->shake_hands();
}

Task<> Stream::handshake_as_server(tls::Session session, std::string_view received) {
    m_state->tls.emplace(std::move(session), TlsLayer::Side::server).feed(received);
    return m_state->shake_hands();
}

Task<std::size_t> Stream::read_some(std::span<char> buffer) {
    auto& state = *m_state;
    const asio::mutable_buffer space(buffer.data(), buffer.size());
    while (!state.has_ended) {
        if (state.tls) {
            std::string outgoing;
            const auto count = state.tls->decrypt(buffer, outgoing);
            if (!outgoing.empty()) {
                co_await state.send_all(outgoing);
            }
            if (count) {
                co_return *count;
            }
        }
        const auto count = co_await state.socket.async_read_some(space, state.step());
        state.has_ended = state.error == asio::error::eof;
        if (state.has_ended) {
            state.truncated = state.tls.has_value();
            state.error.clear();
        }
        state.check("the connection broke");
        if (!state.tls) {
            co_return count;
        }
        state.tls->feed({buffer.data(), count});
    }
    co_return 0;
}

bool Stream::was_truncated() const {
    return m_state->truncated;
}

Task<> Stream::write(std::string_view bytes, More more) {
    auto& state = *m_state;
    while (!bytes.empty()) {
        const auto size = state.tls && bytes.size() > k_tls_record ? state.most_to_seal() : bytes.size();
        const auto slice = bytes.substr(0, size);
        bytes.remove_prefix(slice.size());
        const auto sealed = state.tls ? state.seal_and_send(slice) : std::string();
        const auto unsent =
            state.tls ? std::string_view(sealed) : state.send_now(slice, more == More::yes ? MSG_MORE : 0);
        if (!unsent.empty()) {
            co_await state.send_all(unsent);
        }
    }
}

std::optional<Task<>> Stream::write_together(std::string_view first, std::string_view second) {
    auto& state = *m_state;
    std::string sealed;
    if (!state.tls) {
        const auto sent = state.send_now(first, second);
        second.remove_prefix(sent - std::min(sent, first.size()));
        first.remove_prefix(std::min(sent, first.size()));
    } else if (first.size() < k_tls_record) {
        auto& plain = thread_buffers().plain;
        const auto taken =
            second.copy(plain.data() + first.copy(plain.data(), first.size()), k_tls_record - first.size());
        sealed = state.seal_and_send({plain.data(), std::exchange(first, {}).size() + taken});
        second.remove_prefix(taken);
    }
    if (sealed.empty() && first.empty() && second.empty()) {
        return std::nullopt;
    }
    return write_rest(std::move(sealed), first, second);
}

Task<> Stream::write_rest(std::string sealed, std::string_view first, std::string_view second) {
    co_await m_state->send_all(sealed);
    co_await write(first);
    co_await write(second);
}

Task<> Stream::write_file(const util::File& file, std::uint64_t offset, std::uint64_t length,
                          std::atomic<std::uint64_t>& written) {
    auto& state = *m_state;
    if (!state.socket.native_non_blocking()) {
        state.socket.native_non_blocking(true);
    }
    for (const auto end = offset + length; offset < end;) {
        std::size_t sent = 0;
        bool is_at_end = false;
        if (state.tls) {
            auto& plain = thread_buffers().plain;
            sent = file.read_at(
                offset, std::span(plain).first(std::min<std::uint64_t>(end - offset, state.most_to_seal())));
            is_at_end = sent == 0;
            const auto unsent = is_at_end ? std::string() : state.seal_and_send({plain.data(), sent});
            co_await state.send_all(unsent);
        } else {
            auto position = static_cast<off_t>(offset);
            const auto result = sendfile(state.socket.native_handle(), file.descriptor(), &position,
                                         std::min(end - offset, k_sendfile_slice));
            sent = state.check_sent(result, "the transfer broke");
            is_at_end = result == 0;
        }
        if (is_at_end) {
            throw util::Error("the stored file has shrunk", "Run `mirror check --deep`.");
        }
        offset += sent;
        written += sent;
        if (offset < end) { // This also gives the thread's other connections their turn.
            co_await state.socket.async_wait(Socket::wait_write, state.step());
            state.check("the connection broke");
        }
    }
}

Task<> Stream::close() {
    auto& state = *m_state;
    set_timeout(k_linger);
    if (state.tls && state.socket.is_open()) {
        std::string goodbye;
        state.tls->say_goodbye(goodbye);
        co_await state.send_all(goodbye);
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

void Stream::dismiss(std::string_view bytes) {
    auto& state = *m_state;
    state.send_now(bytes);
    auto& unread = thread_buffers().plain; // Closing over unread bytes would reset the connection.
    recv(state.socket.native_handle(), unread.data(), unread.size(), MSG_DONTWAIT);
    state.socket.close(state.error);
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

bool Stream::has_peer_closed() {
    pollfd wanted = {m_state->socket.native_handle(), POLLRDHUP, 0};
    return poll(&wanted, 1, 0) > 0;
}

} // namespace mirror::http
