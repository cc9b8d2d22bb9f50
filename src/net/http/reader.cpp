#include "mirror/net/http/reader.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>

#include <utility>
#include <variant>

namespace mirror::http {
namespace {

namespace beast = boost::beast::http;

constexpr std::uint32_t k_header_limit = 64 * 1024;
// Many clients may be idle, so a buffer starts small, and grows only while a body keeps filling it.
constexpr std::size_t k_request_read_size = 4096;
constexpr std::size_t k_response_read_size = 16UL * 1024;
constexpr std::size_t k_largest_read_size = 256UL * 1024;
/// Beast 1.81 does not bound chunk headers or trailers.
constexpr std::size_t k_buffer_limit = 256UL * 1024;
/// A parent mirror sends one every few seconds while it fetches a repository.
constexpr int k_most_interim_responses = 10'000;

/// What a Parser has found so far.
struct Parsed {
    // A request has the first two, and a response the next two.
    std::string method;
    std::string target;
    int status = 0;
    std::string reason;

    int version = 0;
    Headers headers;
    int host_count = 0;
    bool has_transfer_encoding = false;
    /// The content that the last `put` took. It lies in the caller's buffer.
    std::string_view content;
    std::size_t longest_trailer = 0;
};

/// Beast's parser, without Beast's containers, which would copy each header and all content once more.
template <bool IsRequest>
class Parser : public beast::basic_parser<IsRequest> {
public:
    explicit Parser(Parsed& parsed) : m_parsed(parsed) {}

private:
    using Code = boost::system::error_code;
    using Text = boost::beast::string_view;
    using Name = beast::field;

    void on_request_impl(beast::verb /*verb*/, Text method, Text target, int version,
                         Code& /*code*/) override {
        m_parsed.method = method;
        m_parsed.target = target;
        m_parsed.version = version;
    }

    void on_response_impl(int status, Text reason, int version, Code& /*code*/) override {
        m_parsed.status = status;
        m_parsed.reason = reason;
        m_parsed.version = version;
    }

    void on_field_impl(Name known, Text name, Text value, Code& /*code*/) override {
        if (this->is_header_done()) {
            m_parsed.longest_trailer = std::max(m_parsed.longest_trailer, name.size() + value.size());
            return;
        }
        m_parsed.headers.add(name, value);
        m_parsed.host_count += known == Name::host ? 1 : 0;
        m_parsed.has_transfer_encoding |= known == Name::transfer_encoding;
    }

    std::size_t on_body_impl(Text content, Code& /*code*/) override {
        m_parsed.content = content;
        return content.size();
    }

    std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text content, Code& code) override {
        return on_body_impl(content, code);
    }

    void on_header_impl(Code& /*code*/) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*code*/) override {}
    void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Code& /*code*/) override {}
    void on_finish_impl(Code& /*code*/) override {}

    Parsed& m_parsed;
};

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

Headers take_headers(Parsed& message) {
    auto headers = std::move(message.headers);
    // Beast 1.81 accepts framing that other parties could read differently.
    if (message.has_transfer_encoding &&
        (!util::equal_ignoring_case(headers.get("Transfer-Encoding"), "chunked") || message.version < 11 ||
         headers.has("Content-Length"))) {
        throw BadMessage(400, "the message's Transfer-Encoding is unknown or contradicts its other headers");
    }
    return headers;
}

} // namespace

struct Reader::State {
    template <bool IsRequest>
    Parser<IsRequest>& start() {
        constexpr std::size_t k_usual_fields = 12;
        message = {};
        message.headers.reserve(k_usual_fields);
        auto& fresh = parser.emplace<Parser<IsRequest>>(message);
        header_size = 0;
        read_size = IsRequest ? k_request_read_size : k_response_read_size;
        fresh.header_limit(k_header_limit);
        fresh.body_limit(UINT64_MAX);
        return fresh;
    }

    /// Parses what it can of the buffer. False if it needs more bytes.
    bool parse() {
        message.content = {};
        if (buffer.size() == 0) {
            return false;
        }
        boost::system::error_code error;
        const bool in_header = !is_header_read();
        const auto used = std::visit([&](auto& active) { return active.put(buffer.data(), error); }, parser);
        // A call takes either lines or content, never both.
        if (message.content.empty()) {
            require_plain_lines({static_cast<const char*>(buffer.data().data()), used});
        }
        buffer.consume(used);
        // Beast's own limit starts again with each piece that it has taken.
        header_size += in_header ? used : 0;
        if (error == beast::error::header_limit || header_size > k_header_limit) {
            throw BadMessage(431, "the header is larger than 64 KiB");
        }
        if (message.longest_trailer > k_header_limit) {
            throw BadMessage(400, "a trailer is larger than 64 KiB");
        }
        if (error && error != beast::error::need_more) {
            throw BadMessage(400, "the message is not valid HTTP/1.1: " + error.message());
        }
        return !error;
    }

    bool is_header_read() const {
        return std::visit([](const auto& active) { return active.is_header_done(); }, parser);
    }

    /// Where the next read goes. Follow it with `commit`.
    std::span<char> prepare() {
        if (buffer.size() >= k_buffer_limit) {
            throw BadMessage(400, "a chunk header or trailer is larger than 256 KiB");
        }
        const auto space = buffer.prepare(std::min(read_size, k_buffer_limit - buffer.size()));
        return {static_cast<char*>(space.data()), space.size()};
    }

    /// False at the end of the stream.
    bool commit(std::size_t count) {
        buffer.commit(count);
        if (count == read_size && is_header_read()) {
            read_size = std::min(4 * read_size, k_largest_read_size);
        }
        return count > 0;
    }

    boost::beast::flat_buffer buffer;
    Parsed message;
    std::variant<Parser<true>, Parser<false>> parser{std::in_place_index<0>, message};
    std::size_t header_size = 0;
    std::size_t read_size = k_request_read_size;
};

Reader::Reader(Stream& stream) : m_stream(stream), m_state(std::make_unique<State>()) {}

Reader::~Reader() = default;

Task<bool> Reader::read_header() {
    bool started = m_state->buffer.size() > 0;
    while (!m_state->parse() || !m_state->is_header_read()) {
        const auto count = co_await m_stream.read_some(m_state->prepare());
        const bool filled = m_state->commit(count);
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

Task<bool> Reader::await_request() {
    m_state->start<true>();
    return read_header();
}

Request Reader::take_request() {
    const auto& parser = std::get<Parser<true>>(m_state->parser);
    auto& message = m_state->message;
    Request request = {std::move(message.method), std::move(message.target), take_headers(message),
                       message.version < 11,      parser.keep_alive(),       std::nullopt};
    if (!parser.chunked()) {
        request.body_size = parser.content_length().value_or(0);
    }
    if (message.host_count > 1) {
        throw BadMessage(400, "the request has more than one Host header");
    }
    if (request.method == "CONNECT" && request.body_size != 0) { // The body would enter the tunnel.
        throw BadMessage(400, "a CONNECT request cannot have a body");
    }
    return request;
}

Task<Response> Reader::read_response(bool bodyless) {
    static const std::function<void()> k_nobody;
    return read_response(bodyless, k_nobody);
}

Task<Response> Reader::read_response(bool bodyless, const std::function<void()>& on_interim) {
    Response response;
    int interim_responses = 0;
    do {
        auto& parser = m_state->start<false>();
        parser.skip(bodyless);
        const bool arrived = co_await read_header();
        if (!arrived) {
            throw NetworkError("the server closed the connection without answering", {},
                               util::Error::Kind::transient);
        }
        response.status = m_state->message.status;
        response.reason = m_state->message.reason;
        response.headers = take_headers(m_state->message);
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
        const bool progressed = state.parse();
        if (!state.message.content.empty()) {
            co_return state.message.content;
        }
        if (progressed) {
            continue;
        }
        const auto count = co_await m_stream.read_some(state.prepare());
        if (!state.commit(count)) {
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
        const auto count = co_await m_stream.read_some(m_state->prepare());
        filled = m_state->commit(count);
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
