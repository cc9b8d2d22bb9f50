#include "mirror/net/http/writer.hpp"

#include "mirror/net/http/date.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/util/chunks.hpp"

#include <fmt/core.h>

namespace mirror::http {

std::string as_chunk(std::string_view bytes) {
    return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

std::string Framing::partial_header(const Response& response, std::optional<std::uint64_t> length) {
    auto text = fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                            response.reason.empty() ? standard_reason(response.status) : response.reason);
    if (response.status == 204 || response.status == 304) {
        has_body = false;
    } else if (length) {
        text += fmt::format("Content-Length: {}\r\n", *length);
    } else if (is_http_1_0) { // It has no chunks, so the close ends the body.
        keep_alive = false;
    } else if (has_body) {
        is_chunked = true;
        text += "Transfer-Encoding: chunked\r\n";
    }
    if (!keep_alive || is_http_1_0) {
        text += keep_alive ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
    }
    text += response.headers.serialize();
    text.resize(text.size() - 2);
    return text;
}

void end_header(std::string& text, bool adds_date) {
    if (adds_date) {
        thread_local std::pair<Time, std::string> latest;
        if (const auto time = now(); time != latest.first) {
            latest = {time, fmt::format("Date: {}\r\n", format_date(time))};
        }
        text += latest.second;
    }
    text += "\r\n";
}

Task<> BodyWriter::offload(const std::function<void()>& job) {
    job();
    co_return;
}

Task<> BodyWriter::send_content(const util::FileSlice& content) {
    constexpr std::uint64_t k_step = 8 * util::k_chunk_size;
    // The last byte waits, so that a change to the file during the last step can still fail the reply.
    const auto body = content.part(0, content.length - (content.length > util::k_chunk_size ? 1 : 0));
    for (std::uint64_t position = 0; position < content.length;) {
        const auto next = position < body.length ? body.part(position, k_step) : content.part(position);
        auto extent = next.first_extent();
        std::string bytes;
        const std::function<void()> read = [&] {
            next.prepare();
            if (extent = next.first_extent(); !extent) {
                bytes = next.part(0, util::k_chunk_size - next.offset % util::k_chunk_size).read();
            }
        };
        if (!extent) {
            co_await offload(read);
        }
        if (!extent && bytes.empty()) {
            throw util::Error("the stored file has shrunk", "Run `mirror check --deep`.");
        }
        auto sending = extent ? send(*extent->file, extent->offset, extent->length) : send(bytes);
        co_await std::move(sending);
        position += extent ? extent->length : bytes.size();

        const auto sent = next.part(0, extent ? extent->length : 0);
        const std::function<void()> check_again = [&] {
            if (!sent.prepare()) { // Another copy cannot stand in for bytes that have gone.
                throw util::Error("the file was damaged while it was being sent", "Ask for it again.");
            }
        };
        // Any change to the file undoes its checks, even a new mode or name.
        if (extent && position < content.length &&
            sent.first_extent().value_or(util::Extent()).length < sent.length) {
            co_await offload(check_again);
        }
    }
}

Task<> Writer::offload(const std::function<void()>& job) {
    return m_server != nullptr ? m_server->offload(job) : BodyWriter::offload(job);
}

Writer::Writer(Stream& stream, const Request& request, bool keep_alive, Server* server)
    : m_stream(stream), m_server(server), m_framing(request, keep_alive) {}

std::string Writer::header(const Response& response, std::optional<std::uint64_t> length) {
    auto text = m_framing.partial_header(response, length);
    end_header(text, !response.headers.has("Date"));
    return text;
}

std::string Writer::whole(const Response& response, std::string_view body) {
    auto text = header(response, body.size());
    m_body_bytes_sent = m_framing.has_body ? body.size() : 0;
    return std::move(text.append(body.substr(0, m_body_bytes_sent)));
}

Task<> Writer::begin(const Response& response, std::optional<std::uint64_t> length, Stream::More more) {
    const auto text = header(response, length);
    co_await m_stream.write(text, !m_framing.has_body || length == 0U ? Stream::More::no : more);
}

Task<> Writer::send_text(const Response& response, std::string_view body) {
    const auto text = whole(response, body);
    co_await m_stream.write(text);
}

Task<> Writer::send(std::string_view bytes) {
    if (m_framing.has_body && !bytes.empty()) {
        const auto chunk = m_framing.is_chunked ? as_chunk(bytes) : std::string();
        const auto framed = m_framing.is_chunked ? std::string_view(chunk) : bytes;
        co_await m_stream.write(framed);
        m_body_bytes_sent += bytes.size();
    }
}

Task<> Writer::send(const util::File& file, std::uint64_t offset, std::uint64_t length) {
    if (m_framing.has_body && length > 0) {
        const auto before = m_framing.is_chunked ? fmt::format("{:x}\r\n", length) : std::string();
        const std::string_view after = m_framing.is_chunked ? "\r\n" : "";
        co_await m_stream.write(before, Stream::More::yes);
        co_await m_stream.write_file(file, offset, length, m_body_bytes_sent);
        co_await m_stream.write(after);
    }
}

Task<> Writer::end() {
    const auto last = m_framing.is_chunked ? as_chunk({}) : std::string();
    co_await m_stream.write(last);
}

} // namespace mirror::http
