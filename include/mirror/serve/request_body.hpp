#pragma once

#include "mirror/net/http/reader.hpp"

namespace mirror::serve {

/// The body of a connection's current request. Read it at most once, either in pieces or whole.
class RequestBody {
public:
    RequestBody(http::Stream& stream, http::Reader& reader, const http::Request& request)
        : m_stream(stream), m_reader(reader), m_request(request) {}

    /// The next piece as it was sent, valid until the next call; empty at the end.
    http::Task<std::string_view> read_piece();
    /// The whole body, still encoded. Throws BadMessage if it is over 32 MiB.
    http::Task<std::string> read_whole();

    /// Sends 102 Processing if the client is another mirror, so that it keeps waiting.
    http::Task<> send_processing();

private:
    http::Stream& m_stream;
    http::Reader& m_reader;
    const http::Request& m_request;
    bool m_has_begun = false;
};

/// Undoes a body's Content-Encoding. Throws BadMessage if it is damaged, or over 32 MiB once decoded.
std::string decode_request_body(const http::Request& request, std::string body);

} // namespace mirror::serve
