#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <fnmatch.h>

#include <array>
#include <charconv>
#include <ctime>

namespace mirror::util {
namespace {

constexpr std::string_view k_spaces = " \t\r\n";

char lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

} // namespace

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_alnum(char c) {
    return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

bool is_hex(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

bool is_lower_hex(std::string_view text, std::size_t length) {
    return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_word(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
        return is_alnum(c) || punctuation.find(c) != std::string_view::npos;
    });
}

bool is_plain_name(std::string_view text) {
    constexpr std::size_t k_longest = 200;
    return !text.empty() && text.size() <= k_longest && text[0] != '.' && text[0] != '-' &&
           text.find_first_of("/\\:") == std::string_view::npos && !has_control_character(text);
}

std::string as_plain_name(std::string_view text) {
    constexpr std::size_t k_longest = 100;
    std::string name(text.substr(0, k_longest));
    std::replace_if(
        name.begin(), name.end(),
        [](char c) {
            return !is_word({&c, 1}, "._+");
        },
        '-');
    name.erase(0, name.find_first_not_of(".-"));
    return name.empty() ? "unnamed" : name;
}

std::string to_lower(std::string_view text) {
    std::string result(text);
    std::transform(result.begin(), result.end(), result.begin(), lower);
    return result;
}

std::string to_upper(std::string_view text) {
    std::string result(text);
    std::transform(result.begin(), result.end(), result.begin(),
                   [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; });
    return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [](char a, char b) { return lower(a) == lower(b); });
}

std::string_view trim(std::string_view text) {
    const auto first = text.find_first_not_of(k_spaces);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(k_spaces) - first + 1);
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool consume_prefix(std::string_view& text, std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    text.remove_prefix(found ? prefix.size() : 0);
    return found;
}

bool consume_suffix(std::string_view& text, std::string_view suffix) {
    const bool found = text.ends_with(suffix);
    text.remove_suffix(found ? suffix.size() : 0);
    return found;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto halves = cut(text, from);; halves = cut(halves.after, from)) {
        result += halves.before;
        if (!halves.found) {
            return result;
        }
        result += to;
    }
}

Halves cut(std::string_view text, std::string_view separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) {
        return {text, {}, false};
    }
    return {text.substr(0, at), text.substr(at + separator.size()), true};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        pieces.push_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    pieces.push_back(text);
    return pieces;
}

Strings words(std::string_view text) {
    Strings result;
    for (text = trim(text); !text.empty(); text = trim(text.substr(result.back().size()))) {
        result.emplace_back(text.substr(0, text.find_first_of(k_spaces)));
    }
    return result;
}

std::string join(const Strings& pieces, std::string_view separator) {
    std::string result;
    for (const auto& piece : pieces) {
        result += &piece == pieces.data() ? std::string_view() : separator;
        result += piece;
    }
    return result;
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value, base);
    return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_path(const Strings& globs, const std::string& path) {
    return std::any_of(globs.begin(), globs.end(), [&](const auto& written) {
        // "**/" may stand for no folder at all.
        const auto glob = replace_all(written, "**/", "");
        return matches_glob(written, path) || matches_glob(glob, path) || matches_glob(written + "/*", path);
    });
}

std::string shell_quote(std::string_view word) {
    return is_word(word, "_-+./:,@%") ? std::string(word)
                                      : fmt::format("'{}'", replace_all(word, "'", "'\\''"));
}

std::string human_size(std::uint64_t bytes) {
    constexpr std::array k_units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    constexpr double k_shown_as_1024 = 1023.95;
    for (; value >= k_shown_as_1024; ++unit) {
        value /= 1024;
    }
    return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, k_units.at(unit));
}

std::string count_of(std::size_t count, std::string_view singular, std::string_view plural) {
    if (count != 1 && !plural.empty()) {
        return fmt::format("{} {}", count, plural);
    }
    return fmt::format("{} {}{}", count, singular, count == 1 ? "" : "s");
}

std::string timestamp() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    gmtime_r(&now, &parts);
    std::array<char, 32> buffer{};
    return {buffer.data(), std::strftime(buffer.data(), buffer.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

} // namespace mirror::util
