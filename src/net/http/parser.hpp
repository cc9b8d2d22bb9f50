#pragma once

#include "mirror/net/http/message.hpp"

#include <boost/beast/http/basic_parser.hpp>

namespace mirror::http {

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
    std::size_t trailer_size = 0;
};

/// Beast's parser, without Beast's containers, which would copy each header and all content once more.
template <bool IsRequest>
class Parser : public boost::beast::http::basic_parser<IsRequest> {
public:
    explicit Parser(Parsed& parsed) : m_parsed(parsed) {}

private:
    using Code = boost::system::error_code;
    using Text = boost::beast::string_view;
    using Name = boost::beast::http::field;

    void on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int version,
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
            m_parsed.trailer_size += name.size() + value.size();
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

} // namespace mirror::http
