#include "mirror/net/http/reader.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <stdexcept>
#include <variant>

namespace mirror::http {
namespace {

namespace beast = boost::beast::http;

using RequestParser = beast::request_parser<beast::buffer_body>;
using ResponseParser = beast::response_parser<beast::buffer_body>;

constexpr std::uint32_t k_header_limit = 64 * 1024;
// Many clients may be idle, so their buffers stay small until a body comes.
constexpr std::size_t k_header_read_size = 4096;
constexpr std::size_t k_body_read_size = 64UL * 1024;
/// Beast 1.81 does not bound chunk headers or trailers.
constexpr std::size_t k_buffer_limit = 256UL * 1024;
/// A parent mirror sends one every few seconds while it fetches a repository.
constexpr int k_most_interim_responses = 10'000;

[[noreturn]] void throw_cut_short() {
    throw NetworkError("the connection closed in the middle of a message", {}, util::Error::Kind::transient);
}

/// Beast joins folded lines, and takes a line break within the quotes of a chunk extension. Other parties
/// could read either differently.
void require_plain_lines(std::string_view lines) {
    for (auto at = lines.find('\n'); at != std::string_view::npos; at = lines.find('\n', at + 1)) {
        const auto next = lines.substr(at + 1, 1);
        if (at == 0 || lines[at - 1] != '\r' || next == " " || next == "\t") {
            throw BadMessage(400, "the message has a folded header, or a line that does not end in CRLF");
        }
    }
}

template <typename Message>
Headers headers_of(const Message& message) {
    Headers headers;
    for (const auto& field : message) {
        headers.add(field.name_string(), field.value());
    }
    // Beast 1.81 accepts framing that other parties could read differently.
    if (message.count(beast::field::transfer_encoding) > 0 &&
        (!util::equal_ignoring_case(headers.get("Transfer-Encoding"), "chunked") || message.version() < 11 ||
         message.count(beast::field::content_length) > 0)) {
        throw BadMessage(400, "the message's Transfer-Encoding is unknown or contradicts its other headers");
    }
    return headers;
}

} // namespace

struct Reader::State {
    template <typename Parser>
    Parser& start() {
        auto& fresh = parser.emplace<Parser>();
        header_size = 0;
        fresh.header_limit(k_header_limit);
        fresh.body_limit(UINT64_MAX);
        return fresh;
    }

    /// Parses what it can of the buffer. False if it needs more bytes.
    bool parse() {
        if (buffer.size() == 0) {
            return false;
        }
        boost::system::error_code error;
        const bool in_header = !is_header_read();
        const auto room = body().size;
        const auto used = put(error);
        // A call takes either lines or content, never both.
        if (in_header || body().size == room) {
            require_plain_lines({static_cast<const char*>(buffer.data().data()), used});
        }
        buffer.consume(used);
        // Beast's own limit starts again with each piece that it has taken.
        header_size += in_header ? used : 0;
        if (error == beast::error::header_limit || header_size > k_header_limit) {
            throw BadMessage(431, "the header is larger than 64 KiB");
        }
        if (error && error != beast::error::need_more && error != beast::error::need_buffer) {
            throw BadMessage(400, "the message is not valid HTTP/1.1: " + error.message());
        }
        return error != beast::error::need_more;
    }

    std::size_t put(boost::system::error_code& error) {
        try {
            return std::visit([&](auto& active) { return active.put(buffer.data(), error); }, parser);
        } catch (const std::length_error&) {
            throw BadMessage(400, "a trailer is larger than 64 KiB");
        }
    }

    bool is_header_read() const {
        return std::visit([](const auto& active) { return active.is_header_done(); }, parser);
    }

    beast::buffer_body::value_type& body() {
        return std::visit(
            [](auto& active) -> auto& { return active.get().body(); }, parser);
    }

    boost::beast::flat_buffer buffer;
    std::variant<RequestParser, ResponseParser> parser;
    std::size_t header_size = 0;
    std::string piece;
};

Reader::Reader(Stream& stream) : m_stream(stream), m_state(std::make_unique<State>()) {}

Reader::~Reader() = default;

Task<bool> Reader::fill() {
    auto& buffer = m_state->buffer;
    if (buffer.size() > k_buffer_limit) {
        throw BadMessage(400, "a chunk header or trailer is larger than 256 KiB");
    }
    const auto space = buffer.prepare(m_state->piece.empty() ? k_header_read_size : k_body_read_size);
    const auto count = co_await m_stream.read_some({static_cast<char*>(space.data()), space.size()});
    buffer.commit(count);
    co_return count > 0;
}

Task<bool> Reader::read_header() {
    bool started = m_state->buffer.size() > 0;
    while (!m_state->parse() || !m_state->is_header_read()) {
        const bool filled = co_await fill();
        if (!filled && started) {
            throw_cut_short();
        }
        if (!filled) {
            co_return false;
        }
        started = true;
    }
    co_return true;
}

Task<std::optional<Request>> Reader::read_request() {
    auto& parser = m_state->start<RequestParser>();
    const bool arrived = co_await read_header();
    if (!arrived) {
        co_return std::nullopt;
    }
    const auto& message = parser.get();
    Request request;
    request.method = message.method_string();
    request.target = message.target();
    request.headers = headers_of(message);
    request.is_http_1_0 = message.version() < 11;
    request.keep_alive = parser.keep_alive();
    if (!parser.chunked()) {
        request.body_size = parser.content_length().value_or(0);
    }
    if (message.count(beast::field::host) > 1) {
        throw BadMessage(400, "the request has more than one Host header");
    }
    if (request.method == "CONNECT" && request.body_size != 0) { // The body would enter the tunnel.
        throw BadMessage(400, "a CONNECT request cannot have a body");
    }
    co_return request;
}

Task<Response> Reader::read_response(bool bodyless) {
    static const std::function<void()> k_nobody;
    return read_response(bodyless, k_nobody);
}

Task<Response> Reader::read_response(bool bodyless, const std::function<void()>& on_interim) {
    Response response;
    int interim_responses = 0;
    do {
        auto& parser = m_state->start<ResponseParser>();
        parser.skip(bodyless);
        const bool arrived = co_await read_header();
        if (!arrived) {
            throw NetworkError("the server closed the connection without answering", {},
                               util::Error::Kind::transient);
        }
        response.status = static_cast<int>(parser.get().result_int());
        response.reason = parser.get().reason();
        response.headers = headers_of(parser.get());
        response.keep_alive = parser.keep_alive();
        response.body_size =
            util::parse_number(util::trim(util::cut(response.headers.get("Content-Length"), ",").before));
        // What follows these is not the next response.
        if (response.status < 100 || response.status == 101) {
            throw BadMessage(400, "the status " + std::to_string(response.status) +
                                      " answers nothing that was asked");
        }
        if (response.status < 200 && ++interim_responses > k_most_interim_responses) {
            throw BadMessage(400, "the server sent more than 10,000 interim responses");
        }
        if (response.status < 200 && on_interim) {
            on_interim();
        }
    } while (response.status < 200);
    co_return response;
}

Task<std::string_view> Reader::read_body() {
    auto& state = *m_state;
    while (!is_body_read()) {
        state.piece.resize(k_body_read_size);
        state.body().data = state.piece.data();
        state.body().size = state.piece.size();
        const bool progressed = state.parse();
        if (const auto count = state.piece.size() - state.body().size) {
            co_return std::string_view(state.piece.data(), count);
        }
        if (progressed) {
            continue;
        }
        const bool filled = co_await fill();
        if (!filled) {
            // Only a body with no stated length may end here, and only if TLS was closed cleanly.
            boost::system::error_code error;
            std::visit([&](auto& active) { active.put_eof(error); }, state.parser);
            if (error || m_stream.was_truncated()) {
                throw_cut_short();
            }
        }
    }
    co_return std::string_view();
}

bool Reader::is_body_read() const {
    return std::visit([](const auto& active) { return active.is_done(); }, m_state->parser);
}

bool Reader::is_at_rest() const {
    return is_body_read() && m_state->buffer.size() == 0;
}

Task<std::string_view> Reader::peek(std::size_t least) {
    auto& buffer = m_state->buffer;
    for (bool filled = true; filled && buffer.size() < least;) {
        filled = co_await fill();
    }
    co_return std::string_view(static_cast<const char*>(buffer.data().data()), buffer.size());
}

std::string Reader::take_buffered() {
    auto& buffer = m_state->buffer;
    std::string bytes(std::string_view(static_cast<const char*>(buffer.data().data()), buffer.size()));
    buffer.clear();
    return bytes;
}

} // namespace mirror::http
