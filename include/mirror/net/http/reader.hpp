#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/net/http/stream.hpp"

namespace mirror::http {

/// Parses the messages that arrive on a stream. Throws BadMessage or NetworkError.
class Reader : util::Immovable {
public:
    explicit Reader(Stream& stream);
    ~Reader();

    /// False if the peer closed between messages. Otherwise, call `take_request`.
    Task<bool> await_request();
    Request take_request();
    /// Skips informational responses. `bodyless` is for answers to HEAD and CONNECT.
    Task<Response> read_response(bool bodyless);
    Task<Response> read_response(bool bodyless, const std::function<void()>& on_interim);

    /// The next piece of the current message's body, valid until the next call; empty at its end.
    Task<std::string_view> read_body();
    bool is_body_read() const;
    /// True if the message has been read to its end, and nothing came after it.
    bool is_at_rest() const;

    /// The bytes after the last message, waiting until there are `least`. Fewer if the peer closed.
    Task<std::string_view> peek(std::size_t least = 1);
    /// Hands those bytes over, to TLS or to a tunnel.
    std::string take_buffered();

private:
    struct State;

    Task<bool> read_header();

    Stream& m_stream;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::http
