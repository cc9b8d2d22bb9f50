#include "text.hpp"

#include "mirror/util/digest.hpp"

namespace mirror::discover {
namespace {

constexpr char k_start = '\x01';
constexpr char k_parameter_start = '\x02';
constexpr char k_end = '\x03';
/// In a name, stands for any character that a language would split at or substitute.
constexpr char k_other = '\x04';
constexpr std::size_t k_longest_name = 100;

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

bool is_known(std::string_view text) {
    return std::none_of(text.begin(), text.end(), [](char c) { return c >= k_start && c <= k_other; });
}

bool starts_with_hole(std::string_view text) {
    return !is_known(text.substr(0, 1));
}

bool starts_with_parameter(std::string_view text) {
    return text.starts_with(k_parameter_start);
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

bool looks_like_url(std::string_view text) {
    return text.starts_with("https://") || text.starts_with("http://") || text.starts_with("ftp://");
}

std::string algorithm_of(std::string_view text) {
    for (const auto* algorithm : {"md5", "sha1", "sha256", "sha512"}) {
        if (text.size() == util::digest_length(algorithm) && util::is_hex(text)) {
            return algorithm;
        }
    }
    return {};
}

} // namespace mirror::discover
