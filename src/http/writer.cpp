#include "mirror/http/writer.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

namespace mirror::http {
namespace {

std::string current_date() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    gmtime_r(&now, &parts);
    std::array<char, 40> buffer{};
    return {buffer.data(), std::strftime(buffer.data(), buffer.size(), "%a, %d %b %Y %H:%M:%S GMT", &parts)};
}

} // namespace

Writer::Writer(Stream& stream, const Request& request, bool keep_alive)
    : m_stream(stream), m_header_only(request.method == "HEAD"), m_is_http_1_0(request.is_http_1_0),
      m_keep_alive(keep_alive) {}

std::string Writer::header(const Response& response, std::optional<std::uint64_t> length) const {
    auto text = fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\n", response.status,
                            response.reason.empty() ? standard_reason(response.status) : response.reason,
                            current_date());
    if (length && response.status != 304) {
        text += fmt::format("Content-Length: {}\r\n", *length);
    } else if (!length && !m_is_http_1_0) {
        text += "Transfer-Encoding: chunked\r\n";
    }
    if (!m_keep_alive || m_is_http_1_0) {
        text += m_keep_alive ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
    }
    return text + response.headers.serialize();
}

Task<> Writer::send_text(const Response& response, std::string_view body) {
    const auto sent = m_header_only ? std::string_view() : body;
    const auto whole = header(response, body.size()).append(sent);
    co_await m_stream.write(whole);
    m_body_bytes_sent = sent.size();
}

Task<> Writer::send_file(const Response& response, const util::File& file, std::uint64_t offset,
                         std::uint64_t length) {
    const auto text = header(response, length);
    co_await m_stream.write(text);
    if (!m_header_only) {
        co_await m_stream.write_file(file, offset, length);
        m_body_bytes_sent = length;
    }
}

Task<> Writer::begin_pieces(const Response& response) {
    m_keep_alive = m_keep_alive && !m_is_http_1_0; // HTTP/1.0 has no chunks, so the close ends the body.
    const auto text = header(response, std::nullopt);
    co_await m_stream.write(text);
}

Task<> Writer::send_piece(std::string_view bytes) {
    if (!m_header_only && !bytes.empty()) {
        const auto framed =
            m_is_http_1_0 ? std::string(bytes) : fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
        co_await m_stream.write(framed);
        m_body_bytes_sent += bytes.size();
    }
}

Task<> Writer::end_pieces() {
    const std::string_view last_chunk = m_header_only || m_is_http_1_0 ? "" : "0\r\n\r\n";
    co_await m_stream.write(last_chunk);
}

} // namespace mirror::http
