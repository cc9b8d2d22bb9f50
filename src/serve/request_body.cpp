#include "mirror/serve/request_body.hpp"

#include "mirror/util/gzip.hpp"

namespace mirror::serve {
namespace {

void require_within_limit(std::uint64_t size) {
    constexpr std::uint64_t k_largest_body = 32ULL << 20U;
    if (size > k_largest_body) {
        throw http::BadMessage(413, "the request's body is larger than 32 MiB");
    }
}

void append(std::string& body, std::string_view bytes) {
    require_within_limit(body.size() + bytes.size());
    body += bytes;
}

} // namespace

http::Task<std::string_view> RequestBody::read_piece() {
    const bool awaits_permission = util::equal_ignoring_case(m_request.headers.get("Expect"), "100-continue");
    if (!std::exchange(m_has_begun, true) && awaits_permission && !m_request.is_http_1_0 &&
        !m_reader.is_body_read()) {
        co_await m_stream.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const auto piece = co_await m_reader.read_body();
    co_return piece;
}

http::Task<std::string> RequestBody::read_whole() {
    require_within_limit(m_request.body_size.value_or(0));
    std::string body;
    while (!m_reader.is_body_read()) {
        const auto piece = co_await read_piece();
        append(body, piece);
    }
    co_return body;
}

http::Task<> RequestBody::send_processing() {
    if (util::contains(m_request.headers.get("Via"), " mirror-") && !m_request.is_http_1_0) {
        co_await m_stream.write("HTTP/1.1 102 Processing\r\n\r\n");
    }
}

std::string decode_request_body(const http::Request& request, std::string body) {
    const auto encoding = util::to_lower(request.headers.get("Content-Encoding"));
    if (body.empty() || encoding.empty() || encoding == "identity") {
        return body;
    }
    if (encoding != "gzip" && encoding != "x-gzip") {
        throw http::BadMessage(415, "the request's Content-Encoding is not gzip");
    }
    std::string decoded;
    try {
        util::GzipDecoder decoder([&](std::string_view bytes) { append(decoded, bytes); });
        decoder.write(body);
        decoder.finish();
    } catch (const http::BadMessage&) {
        throw;
    } catch (const util::Error& error) {
        throw http::BadMessage(400, error.what());
    }
    return decoded;
}

} // namespace mirror::serve
