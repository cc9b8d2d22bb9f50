#include "mirror/util/utf8.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace mirror::util {
namespace {

/// The length of the character that starts `bytes`, or 0.
std::size_t character_length(std::string_view bytes) {
    constexpr std::array<std::uint32_t, 5> k_least_by_length = {0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(bytes[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return 1;
    }
    if (length == 1 || length > 4 || length > bytes.size()) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char c : bytes.substr(1, length - 1)) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::countl_one(byte) != 1) {
            return 0;
        }
        code = (code << 6U) | (byte & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= k_least_by_length.at(length) && code <= 0x10ffff && !is_surrogate ? length : 0;
}

} // namespace

std::string as_valid_utf8(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto length = character_length(bytes);
        text += length == 0 ? "\xef\xbf\xbd" : bytes.substr(0, length);
        bytes.remove_prefix(length == 0 ? 1 : length);
    }
    return text;
}

} // namespace mirror::util
