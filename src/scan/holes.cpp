#include "holes.hpp"

namespace mirror::scan {
namespace {

constexpr char k_start = '\x01';
constexpr char k_parameter_start = '\x02';
constexpr char k_end = '\x03';
/// In a name, stands for any character that a language would split at or substitute.
constexpr char k_other = '\x04';
constexpr std::size_t k_longest_name = 100;
constexpr std::string_view k_overflow = "too-many-ways-for-";

std::string make_hole(char start, std::string_view name) {
    std::string text(1, start);
    for (const char c : name.substr(0, k_longest_name)) {
        text += util::is_word({&c, 1}, "._-()") ? c : k_other;
    }
    return text + k_end;
}

} // namespace

std::string hole(std::string_view name) {
    return make_hole(k_start, name);
}

std::string parameter_hole(std::string_view name) {
    return make_hole(k_parameter_start, name);
}

std::string derived_hole(std::string_view source, std::string_view name) {
    return starts_with_parameter(source) ? parameter_hole(name) : hole(name);
}

std::string overflow_hole(std::string_view name) {
    return hole(std::string(k_overflow).append(name));
}

bool is_too_much(std::size_t copies, std::string_view piece) {
    constexpr std::size_t k_most_bytes = 1U << 24U;
    return copies * piece.size() > k_most_bytes;
}

std::string join_or_hole(const util::Strings& parts, std::string_view separator) {
    return is_too_much(parts.size(), separator) ? hole("long text") : util::join(parts, separator);
}

std::string replace_or_hole(std::string_view text, std::string_view from, std::string_view to) {
    return from.empty() || is_too_much(text.size() / from.size(), to) ? hole("long text")
                                                                      : util::replace_all(text, from, to);
}

bool is_known(std::string_view text) {
    return std::none_of(text.begin(), text.end(), [](char c) { return c >= k_start && c <= k_other; });
}

bool starts_with_hole(std::string_view text) {
    return !is_known(text.substr(0, 1));
}

bool starts_with_parameter(std::string_view text) {
    return text.starts_with(k_parameter_start);
}

bool has_overflow(std::string_view text) {
    return util::contains(text, k_overflow);
}

std::string_view leading_hole(std::string_view text) {
    const auto start = text.substr(0, k_longest_name + 2);
    return starts_with_hole(start) ? start.substr(0, start.find(k_end) + 1) : std::string_view();
}

std::string_view after_last_hole(std::string_view text) {
    return text.substr(text.rfind(k_end) + 1);
}

std::string shown(std::string_view text) {
    std::string result(text);
    for (const auto& [mark, sign] :
         {std::pair(k_start, '<'), {k_parameter_start, '<'}, {k_end, '>'}, {k_other, ' '}}) {
        std::replace(result.begin(), result.end(), mark, sign);
    }
    return result;
}

bool could_be(std::string_view text, const std::string& known) {
    std::string glob;
    bool in_hole = false;
    for (const char c : text) {
        if (c == k_start || c == k_parameter_start || c == k_end) {
            in_hole = c != k_end;
            glob += in_hole ? "*" : "";
        } else if (!in_hole) {
            glob += {'\\', c};
        }
    }
    return util::matches_glob(glob, known);
}

} // namespace mirror::scan
