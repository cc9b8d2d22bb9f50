#include "toml_tidy.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::util {
namespace {

/// No-break, narrow no-break, zero-width and ideographic, and the byte order mark of a file that was
/// appended.
constexpr std::array k_other_spaces = {"\u00a0", "\u202f", "\u200b", "\u3000", "\ufeff"};

bool consume_leading_space(std::string_view& text) {
    return std::any_of(k_other_spaces.begin(), k_other_spaces.end(),
                       [&](const char* space) { return consume_prefix(text, space); });
}

bool consume_trailing_space(std::string_view& text) {
    return std::any_of(k_other_spaces.begin(), k_other_spaces.end(),
                       [&](const char* space) { return consume_suffix(text, space); });
}

/// Of the string that starts `text`, with its quotes. One that is left open is the parser's to report.
std::size_t quoted_length(std::string_view text) {
    const char quote = text[0];
    const auto delimiter = text.substr(0, text.starts_with(std::string(3, quote)) ? 3 : 1);
    for (auto at = delimiter.size(); at < text.size(); ++at) {
        if (quote == '"' && text[at] == '\\') {
            ++at;
        } else if (text.substr(at).starts_with(delimiter)) {
            // A multi-line string may end in quotes of its own.
            return delimiter.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quote, at), text.size());
        }
    }
    return text.size();
}

} // namespace

std::string tidied(std::string_view text, const std::string& file) {
    constexpr int k_most_key_parts = 16;
    std::string result;
    for (int key_parts = 1; !text.empty();) {
        const char c = text[0];
        if (c == '#' || text.starts_with("```")) {
            text.remove_prefix(cut(text, "\n").before.size());
            continue;
        }
        if (consume_leading_space(text)) {
            result += ' ';
            continue;
        }
        key_parts = contains("=,\n", {&c, 1}) ? 1 : key_parts + (c == '.' ? 1 : 0);
        if (key_parts > k_most_key_parts) {
            throw Error(fmt::format("{}:{}: a key has more than the limit of {} parts", file,
                                    std::count(result.begin(), result.end(), '\n') + 1, k_most_key_parts),
                        "Put a key or a value that has dots in double quotes.");
        }
        const auto length = c == '"' || c == '\'' ? quoted_length(text) : 1;
        result += text.substr(0, length);
        text.remove_prefix(length);
    }
    return result;
}

std::string trimmed(std::string_view value) {
    do {
        value = trim(value);
    } while (consume_leading_space(value) || consume_trailing_space(value));
    return std::string(value);
}

} // namespace mirror::util
