#include "delivery.hpp"

namespace mirror::serve {
namespace {

http::Task<> deliver_file(http::Writer& writer, const http::Response& response, const util::FileSlice& body) {
    co_await writer.begin(response, body.length, http::Stream::Sequel::at_once);
    co_await writer.send(body.file, body.offset, body.length);
}

http::Task<> deliver_stream(http::Writer& writer, const http::Response& response, StreamedBody& body) {
    const auto length = body.length();
    co_await writer.begin(response, length);
    co_await body.send(writer);
    co_await writer.end();
}

} // namespace

http::Task<> deliver(http::Writer& writer, Reply& reply) {
    if (const auto* text = std::get_if<std::string>(&reply.body)) {
        return writer.send_text(reply.response, *text);
    }
    if (const auto* part = std::get_if<util::FileSlice>(&reply.body)) {
        return deliver_file(writer, reply.response, *part);
    }
    return deliver_stream(writer, reply.response, *std::get<std::unique_ptr<StreamedBody>>(reply.body));
}

std::optional<std::uint64_t> body_size(const Reply& reply) {
    if (const auto* text = std::get_if<std::string>(&reply.body)) {
        return text->size();
    }
    if (const auto* part = std::get_if<util::FileSlice>(&reply.body)) {
        return part->length;
    }
    return std::get<std::unique_ptr<StreamedBody>>(reply.body)->length();
}

std::optional<std::string> read_small_body(const Reply& reply, std::uint64_t largest) {
    if (const auto* text = std::get_if<std::string>(&reply.body);
        text != nullptr && text->size() <= largest) {
        return *text;
    }
    if (const auto* part = std::get_if<util::FileSlice>(&reply.body);
        part != nullptr && part->length <= largest) {
        if (auto bytes = part->file.read_at(part->offset, part->length); bytes.size() == part->length) {
            return bytes;
        }
    }
    return std::nullopt;
}

} // namespace mirror::serve
