#pragma once

#include "mirror/net/http/asio.hpp"
#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"

#include <atomic>
#include <chrono>
#include <functional>

namespace mirror::http {

/// The peer went away, fell silent or could not be reached.
struct NetworkError : util::Error {
    using Error::Error;
};

/// A TCP connection that may turn into a TLS one. It belongs to one thread. Failures are NetworkErrors.
class Stream : util::Immovable {
public:
    /// `socket` may be open, or be opened by `connect`.
    explicit Stream(Socket socket);
    ~Stream();

    /// How long any one step may go without progress.
    void set_timeout(std::chrono::seconds timeout);
    /// How long all steps together may take, from now until the next `set_timeout`.
    void set_time_limit(std::chrono::seconds limit);

    /// Counts each finished read and write, so that another thread can tell whether the stream has stalled.
    void count_steps_in(std::atomic<std::uint64_t>& counter);

    /// Keeps the kernel's queue of unsent bytes short, so that each write ends soon after the peer has read.
    void keep_pace_with_peer();

    /// `admit` sees each address that the name has, and throws an Error for one that must not be tried.
    Task<> connect(const std::string& host, std::uint16_t port,
                   const std::function<void(const std::string&)>& admit);
    Task<> handshake_as_client(tls::Session session);
    /// `received` is what has been read of the handshake already.
    Task<> handshake_as_server(tls::Session session, std::string_view received);

    /// Returns 0 at the end of the stream.
    Task<std::size_t> read_some(std::span<char> buffer);
    /// After the end: TLS stopped without its closing message, so the last bytes may have been cut off.
    bool was_truncated() const;

    /// Whether another write follows at once, so that the two can share a packet (MSG_MORE).
    enum class More { no, yes };
    Task<> write(std::string_view bytes, More more = More::no);
    /// Writes the two together, with no coroutine unless it has to wait. Then it returns a task for the rest,
    /// which needs them to stay.
    std::optional<Task<>> write_together(std::string_view first, std::string_view second);
    /// Uses sendfile where there is no TLS. Adds to `written` as it goes.
    Task<> write_file(const util::File& file, std::uint64_t offset, std::uint64_t length,
                      std::atomic<std::uint64_t>& written);

    /// Ends the connection so that the peer gets all that was written, even if it is still sending.
    Task<> close();
    /// Sends a few last bytes without TLS, and closes without waiting for anything.
    void dismiss(std::string_view bytes);
    /// Resets the connection, so that the peer cannot take a body that was cut for a whole one.
    void abort();
    /// Gives up the socket, which must not have TLS on it.
    Socket release();
    /// True if the peer has neither closed nor sent anything.
    bool is_quiet();
    /// True if the peer has closed its side, even with bytes still to be read.
    bool has_peer_closed();

private:
    class State;

    Task<> write_rest(std::string sealed, std::string_view first, std::string_view second);

    std::shared_ptr<State> m_state;
};

} // namespace mirror::http
