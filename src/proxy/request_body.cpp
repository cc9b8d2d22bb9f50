#include "request_body.hpp"

#include "mirror/util/gzip.hpp"

namespace mirror::proxy {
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

http::Task<std::string> read_request_body(http::Stream& stream, http::Reader& reader,
                                          const http::Request& request) {
    require_within_limit(request.body_size.value_or(0));
    const bool awaits_permission = util::equal_ignoring_case(request.headers.get("Expect"), "100-continue");
    if (awaits_permission && !request.is_http_1_0 && !reader.is_body_read()) {
        co_await stream.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    std::string body;
    while (!reader.is_body_read()) {
        const auto piece = co_await reader.read_body();
        append(body, piece);
    }
    co_return body;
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

} // namespace mirror::proxy
