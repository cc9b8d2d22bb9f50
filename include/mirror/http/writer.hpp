#pragma once

#include "mirror/http/message.hpp"
#include "mirror/http/stream.hpp"

namespace mirror::http {

/// Frames and sends the response to one request. A response to HEAD gets its headers alone.
class Writer {
public:
    Writer(Stream& stream, const Request& request, bool keep_alive);

    Task<> send_text(const Response& response, std::string_view body);
    Task<> send_file(const Response& response, const util::File& file, std::uint64_t offset,
                     std::uint64_t length);

    /// Starts a body of unknown length. Unless `end_pieces` follows, the client sees it as cut short.
    Task<> begin_pieces(const Response& response);
    Task<> send_piece(std::string_view bytes);
    Task<> end_pieces();

    /// Whether the connection can take another request afterwards.
    bool keeps_alive() const { return m_keep_alive; }
    std::uint64_t body_bytes_sent() const { return m_body_bytes_sent; }

private:
    std::string header(const Response& response, std::optional<std::uint64_t> length) const;

    Stream& m_stream;
    bool m_header_only;
    bool m_is_http_1_0;
    bool m_keep_alive;
    std::uint64_t m_body_bytes_sent = 0;
};

} // namespace mirror::http
