#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {
namespace {

class TextWriter : public http::BodyWriter {
public:
    http::Task<> send(std::string_view bytes) override {
        make_room(bytes.size());
        text += bytes;
        co_return;
    }

    http::Task<> send(const util::File& file, std::uint64_t offset, std::uint64_t length) override {
        make_room(length);
        text += length > 0 ? file.read_at(offset, length) : "";
        co_return;
    }

    std::string text;

private:
    void make_room(std::uint64_t size) {
        if ((m_body_bytes_sent += size) > Reply::k_largest_read) {
            throw upstream::Failure(502, util::too_large("the page", Reply::k_largest_read));
        }
    }
};

} // namespace

std::optional<std::uint64_t> Reply::body_size() const {
    if (const auto* text = std::get_if<std::string>(&body)) {
        return text->size();
    }
    if (const auto* part = std::get_if<util::FileSlice>(&body)) {
        return part->length;
    }
    return std::get<std::unique_ptr<StreamedBody>>(body)->length();
}

http::Task<> Reply::send_body(http::BodyWriter& writer) const {
    if (const auto* text = std::get_if<std::string>(&body)) {
        return writer.send(*text);
    }
    if (const auto* part = std::get_if<util::FileSlice>(&body)) {
        return writer.send_content(*part);
    }
    return std::get<std::unique_ptr<StreamedBody>>(body)->send(writer);
}

http::Task<std::string> Reply::read_body() const {
    TextWriter writer;
    co_await send_body(writer);
    co_return std::move(writer.text);
}

} // namespace mirror::serve
