#include "mirror/util/encoding.hpp"

#include "mirror/util/text.hpp"

namespace mirror::util {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    const unsigned following = 1U + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    text += static_cast<char>((0xff80U >> following) | (code >> (6 * following)));
    for (unsigned i = following; i-- > 0;) {
        text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
    }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit_at = [&](std::size_t at) {
        const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
        const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
        return big_endian ? first << 8U | second : second << 8U | first;
    };
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        auto code = unit_at(at);
        if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size()) { // The first of a surrogate pair.
            at += 2;
            code = 0x10000 + ((code & 0x3ffU) << 10U | (unit_at(at) & 0x3ffU));
        }
        append_utf8(text, code);
    }
    return text;
}

} // namespace

std::string decode_text(std::string_view bytes) {
    const bool big_endian = consume_prefix(bytes, "\xfe\xff");
    const bool is_utf16 = big_endian || consume_prefix(bytes, "\xff\xfe");
    if (!is_utf16) {
        consume_prefix(bytes, "\xef\xbb\xbf");
    }
    const auto text = is_utf16 ? from_utf16(bytes, big_endian) : std::string(bytes);
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace mirror::util
