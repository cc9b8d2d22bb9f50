#include "columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace mirror::tool {
namespace {

struct WidthRange {
    std::uint32_t first;
    std::uint32_t last;
    std::size_t columns;
};

/// Whole blocks of Unicode. The first that has a character counts.
constexpr std::array k_width_ranges = std::to_array<WidthRange>({
    {0x0300, 0x036f, 0},   // Combining accents
    {0x200b, 0x200d, 0},   // Spaces and joiners of no width
    {0x3099, 0x309a, 0},   // Combining marks of kana
    {0xfe00, 0xfe0f, 0},   // Variation selectors
    {0x1100, 0x115f, 2},   // Hangul's first consonants
    {0x2e80, 0xa4cf, 2},   // CJK radicals, punctuation, kana and ideographs; Yi
    {0xac00, 0xd7a3, 2},   // Hangul
    {0xf900, 0xfaff, 2},   // Compatibility ideographs
    {0xfe30, 0xfe6f, 2},   // Compatibility forms
    {0xff01, 0xff60, 2},   // Full-width forms
    {0xffe0, 0xffe6, 2},   // Full-width signs
    {0x1f300, 0x1f64f, 2}, // Emoji
    {0x1f680, 0x1f6ff, 2}, // Emoji of transport
    {0x1f900, 0x1faff, 2}, // Later emoji
    {0x20000, 0x3fffd, 2}, // Rare ideographs
});

/// Removes the first character, and returns its width.
std::size_t take_character(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const auto length = std::clamp<std::size_t>(ones, 1, text.size());
    std::uint32_t code = lead & (0x7fU >> ones);
    for (const char c : text.substr(1, length - 1)) {
        code = (code << 6U) | (static_cast<unsigned char>(c) & 0x3fU);
    }
    text.remove_prefix(length);
    for (const auto& range : k_width_ranges) {
        if (code >= range.first && code <= range.last) {
            return range.columns;
        }
    }
    return 1;
}

} // namespace

std::size_t columns_of(std::string_view text) {
    std::size_t columns = 0;
    while (!text.empty()) {
        columns += take_character(text);
    }
    return columns;
}

std::string pad_to(std::string_view text, std::size_t columns) {
    return std::string(text).append(columns - std::min(columns, columns_of(text)), ' ');
}

std::string_view first_columns(std::string_view text, std::size_t columns) {
    std::size_t used = 0;
    for (auto rest = text; !rest.empty();) {
        const auto length = text.size() - rest.size();
        if (used += take_character(rest); used > columns) {
            return text.substr(0, length);
        }
    }
    return text;
}

std::string_view last_columns(std::string_view text, std::size_t columns) {
    for (auto used = columns_of(text); used > columns;) {
        used -= take_character(text);
    }
    return text;
}

} // namespace mirror::tool
