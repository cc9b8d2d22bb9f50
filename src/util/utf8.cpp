#include "mirror/util/utf8.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>

namespace mirror::util {
namespace {

constexpr std::string_view k_replacement_character = "\xef\xbf\xbd";

/// One character. If `code` is empty, it is one invalid byte instead.
struct Character {
    std::string_view bytes;
    std::optional<std::uint32_t> code{};
};

Character first_character(std::string_view bytes) {
    constexpr std::array<std::uint32_t, 5> k_least_by_length = {0, 0, 0x80, 0x800, 0x10000};
    const Character invalid = {bytes.substr(0, 1)};
    const auto lead = static_cast<unsigned char>(bytes[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return {invalid.bytes, lead};
    }
    if (length == 1 || length > 4 || length > bytes.size()) {
        return invalid;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char c : bytes.substr(1, length - 1)) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::countl_one(byte) != 1) {
            return invalid;
        }
        code = (code << 6U) | (byte & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    const bool is_valid = code >= k_least_by_length.at(length) && code <= 0x10ffff && !is_surrogate;
    return is_valid ? Character{bytes.substr(0, length), code} : invalid;
}

template <typename Visit>
void for_each_character(std::string_view bytes, Visit visit) {
    while (!bytes.empty()) {
        const auto character = first_character(bytes);
        visit(character);
        bytes.remove_prefix(character.bytes.size());
    }
}

bool is_control(std::uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/// Controls, the separators of lines and paragraphs, and the marks that change the direction of text.
bool affects_display(std::uint32_t code) {
    return is_control(code) || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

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

std::string as_valid_utf8(std::string_view bytes) {
    std::string text;
    for_each_character(bytes,
                       [&](const Character& c) { text += c.code ? c.bytes : k_replacement_character; });
    return text;
}

bool has_control_character(std::string_view bytes) {
    bool found = false;
    for_each_character(bytes, [&](const Character& c) { found |= c.code && is_control(*c.code); });
    return found;
}

std::string printable(std::string_view text) {
    std::string result;
    for_each_character(text, [&](const Character& c) {
        if (c.code && !affects_display(*c.code)) {
            result += c.bytes;
        } else if (c.code && c.bytes.size() > 1) {
            result += fmt::format("\\u{:04x}", *c.code);
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c.bytes[0]));
        }
    });
    return result;
}

std::string printable_lines(std::string_view text) {
    Strings lines;
    for (const auto line : split(text, '\n')) {
        lines.push_back(printable(line));
    }
    return join(lines, "\n");
}

std::string printable_message(std::string_view text) {
    Strings lines;
    for (const auto line : split(text, '\n')) {
        lines.push_back((lines.empty() || line.starts_with("  ") ? "" : "  ") + printable(line));
    }
    return join(lines, "\n");
}

std::string printable_json(std::string_view json) {
    std::string result;
    for_each_character(json, [&](const Character& c) {
        if (!c.code) {
            result += k_replacement_character;
        } else if (*c.code != '\n' && affects_display(*c.code)) { // A bare line break is layout.
            result += fmt::format("\\u{:04x}", *c.code);
        } else {
            result += c.bytes;
        }
    });
    return result;
}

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
