#include "mirror/http/reader.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <variant>

namespace mirror::http {
namespace {

namespace beast = boost::beast::http;

using RequestParser = beast::request_parser<beast::buffer_body>;
using ResponseParser = beast::response_parser<beast::buffer_body>;

constexpr std::uint32_t k_header_limit = 64 * 1024;
// Idle clients are many, so their buffers stay small until a body comes.
constexpr std::size_t k_header_read_size = 4096;
constexpr std::size_t k_body_read_size = 64UL * 1024;
/// Beast 1.81 does not bound chunk headers or trailers.
constexpr std::size_t k_buffer_limit = 256UL * 1024;

[[noreturn]] void throw_cut_short() {
    throw NetworkError("the connection closed in the middle of a message", {}, util::Error::Kind::transient);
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
        const auto used = std::visit([&](auto& active) { return active.put(buffer.data(), error); }, parser);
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
        throw BadMessage(400, "a chunk header or trailer is too long");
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
    co_return request;
}

Task<Response> Reader::read_response(bool bodyless) {
    static const std::function<void()> k_nobody;
    return read_response(bodyless, k_nobody);
}

Task<Response> Reader::read_response(bool bodyless, const std::function<void()>& on_interim) {
    Response response;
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
            // Only a body that runs to the close may end here, and only if the close is genuine.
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
