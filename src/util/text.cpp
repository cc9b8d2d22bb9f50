#include "mirror/util/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <fnmatch.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace mirror::util {
namespace {

constexpr std::string_view k_spaces = " \t\r\n";

char lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

struct Quantity {
    double amount = 0;
    std::string unit;
};

std::optional<Quantity> parse_quantity(std::string_view text) {
    text = trim(text);
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    Quantity quantity = {0, to_lower(trim(text.substr(digits.size())))};
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, quantity.amount);
    return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(quantity) : std::nullopt;
}

std::size_t edit_distance(std::string_view left, std::string_view right) {
    constexpr std::size_t k_most_compared = 256; // The work grows with the product of the lengths.
    left = left.substr(0, k_most_compared);
    right = right.substr(0, k_most_compared);
    std::vector table(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
    std::iota(table[0].begin(), table[0].end(), 0);
    for (std::size_t i = 1; i <= left.size(); ++i) {
        table[i][0] = i;
        for (std::size_t j = 1; j <= right.size(); ++j) {
            table[i][j] = std::min({table[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1),
                                    table[i - 1][j] + 1, table[i][j - 1] + 1});
            const bool swapped = i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1];
            if (swapped) {
                table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
            }
        }
    }
    return table.back().back();
}

/// Case and a flag's leading hyphens are ignored when words are compared.
std::string stem_of(std::string_view word) {
    return to_lower(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

Strings suggestions_for(const std::string& typed, const Strings& candidates) {
    constexpr std::size_t k_most_suggested = 3;
    // Allow one typo in a short word, and two in a long one.
    std::size_t fewest_edits = typed.size() < 3 ? 0 : typed.size() < 7 ? 1 : 2;
    Strings typos;
    Strings completions;
    for (const auto& candidate : candidates) {
        const auto stem = stem_of(candidate);
        if (const auto edits = edit_distance(typed, stem); edits <= fewest_edits) {
            if (std::exchange(fewest_edits, edits) > edits) {
                typos.clear();
            }
            typos.push_back(candidate);
        }
        if ((typed.size() > 1 && stem.starts_with(typed)) || typed == stem + ".mirror") {
            completions.push_back(candidate);
        }
    }
    const auto& suggestions = typos.empty() ? completions : typos;
    return suggestions.size() <= k_most_suggested ? suggestions : Strings();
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
    return !text.empty() && std::ranges::all_of(text, [&](char c) {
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
    const auto is_unsafe = [](char c) { return !is_alnum(c) && c != '.' && c != '_' && c != '+'; };
    std::ranges::replace_if(name, is_unsafe, '-');
    name.erase(0, name.find_first_not_of(".-"));
    return name.empty() ? "unnamed" : name;
}

std::string to_lower(std::string_view text) {
    std::string result(text);
    std::ranges::transform(result, result.begin(), lower);
    return result;
}

std::string to_upper(std::string_view text) {
    std::string result(text);
    const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; };
    std::ranges::transform(result, result.begin(), upper);
    return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, [](char a, char b) { return lower(a) == lower(b); });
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

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return contains(text, part); });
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
    return fmt::format("{}", fmt::join(pieces, separator));
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value, base);
    return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(value) : std::nullopt;
}

bool matches_glob(const char* pattern, const std::string& text) {
    // Each request meets dozens of globs, and fnmatch is slow to refuse one that starts with a star.
    const auto* plain = pattern + std::strspn(pattern, "*");
    return contains(text, {plain, std::strcspn(plain, "*?[\\")}) && fnmatch(pattern, text.c_str(), 0) == 0;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
    return matches_glob(pattern.c_str(), text);
}

bool matches_path(const Strings& globs, const std::string& path) {
    return std::ranges::any_of(globs, [&](const auto& written) {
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

std::string list_briefly(const Strings& items) {
    constexpr std::size_t k_most_listed = 10;
    std::string text;
    for (std::size_t i = 0; i < std::min(items.size(), k_most_listed); ++i) {
        text += "\n    " + items[i];
    }
    return items.size() > k_most_listed
               ? fmt::format("{}\n    and {} more", text, items.size() - k_most_listed)
               : text;
}

std::string timestamp(std::time_t time) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
    constexpr double k_largest = 1e18;
    const auto quantity = parse_quantity(text);
    if (!quantity) {
        return std::nullopt;
    }
    const auto& unit = quantity->unit;
    const auto power = unit.empty() || unit == "b" ? 0 : std::string_view(" kmgtp").find(unit[0]);
    const auto ending = power == 0 ? "" : unit.substr(1);
    if (power == std::string_view::npos || !has({"", "b", "ib"}, ending)) {
        return std::nullopt;
    }
    const double bytes = quantity->amount * std::pow(ending == "b" ? 1000 : 1024, power);
    return bytes <= k_largest ? std::optional(static_cast<std::uint64_t>(bytes)) : std::nullopt;
}

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
    constexpr double k_longest = 1e9;
    const auto quantity = parse_quantity(text);
    for (const auto& [unit, seconds] : {std::pair("", 1), {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}}) {
        if (quantity && quantity->unit == unit && quantity->amount * seconds <= k_longest) {
            return std::chrono::seconds(static_cast<std::int64_t>(quantity->amount * seconds));
        }
    }
    return std::nullopt;
}

std::string nearest(std::string_view word, const Strings& candidates) {
    const auto distance = [&](const std::string& candidate) { return edit_distance(word, candidate); };
    return candidates.empty() ? std::string() : std::ranges::min(candidates, {}, distance);
}

std::string did_you_mean(std::string_view word, const Strings& candidates) {
    const auto suggestions = suggestions_for(stem_of(word), candidates);
    return suggestions.empty() ? "" : fmt::format(R"(; did you mean "{}"?)", join(suggestions, R"(" or ")"));
}

Sink by_record(std::string_view endings, Sink on_record) {
    return [endings = std::string(endings), on_record = std::move(on_record),
            pending = std::string()](std::string_view bytes) mutable {
        for (auto end = bytes.find_first_of(endings); end != std::string_view::npos;
             end = bytes.find_first_of(endings)) {
            pending += bytes.substr(0, end);
            on_record(pending);
            pending.clear();
            bytes.remove_prefix(end + 1);
        }
        pending += bytes;
    };
}

} // namespace mirror::util
