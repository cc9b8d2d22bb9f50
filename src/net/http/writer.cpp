#include "mirror/net/http/writer.hpp"

#include "mirror/net/http/date.hpp"

#include <fmt/core.h>

namespace mirror::http {

std::string as_chunk(std::string_view bytes) {
    return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

Writer::Writer(Stream& stream, const Request& request, bool keep_alive)
    : m_stream(stream), m_header_only(request.method == "HEAD"), m_is_http_1_0(request.is_http_1_0),
      m_keep_alive(keep_alive) {}

std::string Writer::header(const Response& response, std::optional<std::uint64_t> length) {
    auto text = fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                            response.reason.empty() ? standard_reason(response.status) : response.reason);
    if (!response.headers.has("Date")) {
        text += fmt::format("Date: {}\r\n", format_date(now()));
    }
    if (response.status == 204 || response.status == 304) {
        m_header_only = true;
    } else if (length) {
        text += fmt::format("Content-Length: {}\r\n", *length);
    } else if (m_is_http_1_0) { // It has no chunks, so the close ends the body.
        m_keep_alive = false;
    } else if (!m_header_only) {
        m_is_chunked = true;
        text += "Transfer-Encoding: chunked\r\n";
    }
    if (!m_keep_alive || m_is_http_1_0) {
        text += m_keep_alive ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
    }
    return text + response.headers.serialize();
}

std::string Writer::whole(const Response& response, std::string_view body) {
    auto text = header(response, body.size());
    m_body_bytes_sent = m_header_only ? 0 : body.size();
    return std::move(text.append(body.substr(0, m_body_bytes_sent)));
}

Task<> Writer::begin(const Response& response, std::optional<std::uint64_t> length, Stream::More more) {
    const auto text = header(response, length);
    co_await m_stream.write(text, m_header_only || length == 0U ? Stream::More::no : more);
}

Task<> Writer::send_text(const Response& response, std::string_view body) {
    const auto text = whole(response, body);
    co_await m_stream.write(text);
}

Task<> Writer::send(std::string_view bytes) {
    if (!m_header_only && !bytes.empty()) {
        const auto chunk = m_is_chunked ? as_chunk(bytes) : std::string();
        const auto framed = m_is_chunked ? std::string_view(chunk) : bytes;
        co_await m_stream.write(framed);
        m_body_bytes_sent += bytes.size();
    }
}

Task<> Writer::send(const util::File& file, std::uint64_t offset, std::uint64_t length) {
    if (!m_header_only && length > 0) {
        const auto before = m_is_chunked ? fmt::format("{:x}\r\n", length) : std::string();
        const std::string_view after = m_is_chunked ? "\r\n" : "";
        co_await m_stream.write(before, Stream::More::yes);
        co_await m_stream.write_file(file, offset, length, m_body_bytes_sent);
        co_await m_stream.write(after);
    }
}

Task<> Writer::end() {
    const auto last = m_is_chunked ? as_chunk({}) : std::string();
    co_await m_stream.write(last);
}

} // namespace mirror::http
