#include "text.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::scan {
namespace {

constexpr char k_start = '\x01';
constexpr char k_parameter_start = '\x02';
constexpr char k_unset_start = '\x03';
constexpr char k_end = '\x04';
/// Replaces each character of a name that a language might split at or substitute.
constexpr char k_other = '\x05';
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

std::string unset_hole(std::string_view name) {
    return make_hole(k_unset_start, name);
}

std::string derived_hole(std::string_view source, std::string_view name) {
    if (is_unset(source)) {
        return std::string(source);
    }
    return starts_with_parameter(source) ? parameter_hole(name) : hole(name);
}

std::string overflow_hole(std::string_view name) {
    return hole(std::string(k_overflow).append(name));
}

bool is_too_long(std::size_t copies, std::string_view piece) {
    constexpr std::size_t k_max_bytes = 1U << 24U;
    return copies * piece.size() > k_max_bytes;
}

std::string join_or_hole(const util::Strings& parts, std::string_view separator) {
    return is_too_long(parts.size(), separator) ? hole("long text") : util::join(parts, separator);
}

std::string replace_or_hole(std::string_view text, std::string_view from, std::string_view to) {
    return from.empty() || is_too_long(text.size() / from.size(), to) ? hole("long text")
                                                                      : util::replace_all(text, from, to);
}

bool is_known(std::string_view text) {
    return std::ranges::none_of(text, [](char c) { return c >= k_start && c <= k_other; });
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

bool is_unset(std::string_view text) {
    return text.starts_with(k_unset_start) && leading_hole(text) == text;
}

std::string without_unset(std::string_view text, util::Strings* names) {
    std::string rest;
    for (;;) {
        const auto halves = util::cut(text, {&k_unset_start, 1});
        rest += halves.before;
        if (!halves.found) {
            return rest;
        }
        const auto name = util::cut(halves.after, {&k_end, 1});
        if (names != nullptr) {
            names->emplace_back(name.before);
        }
        text = name.after;
    }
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
    for (const auto& [mark, sign] : {std::pair(k_start, '<'),
                                     {k_parameter_start, '<'},
                                     {k_unset_start, '<'},
                                     {k_end, '>'},
                                     {k_other, ' '}}) {
        std::ranges::replace(result, mark, sign);
    }
    return result;
}

bool could_be(std::string_view text, const std::string& known) {
    std::string glob;
    bool in_hole = false;
    for (const char c : text) {
        if (c >= k_start && c <= k_end) {
            in_hole = c != k_end;
            glob += in_hole ? "*" : "";
        } else if (!in_hole) {
            glob += {'\\', c};
        }
    }
    return util::matches_glob(glob, known);
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
    return util::contains_any(util::to_lower(text), parts);
}

std::string last_segment(std::string_view path) {
    util::consume_suffix(path, "/");
    return std::string(path.substr(path.rfind('/') + 1));
}

std::string without_own_folder(const std::string& path) {
    return starts_with_hole(path) ? std::string(util::cut(path, "/").after) : path;
}

bool looks_like_url(std::string_view text) {
    return text.starts_with("https://") || text.starts_with("http://") || text.starts_with("ftp://");
}

bool names_file(std::string_view url) {
    const auto path = util::cut(util::cut(util::cut(url, "://").after, "?").before, "/").after;
    const auto name = path.substr(path.rfind('/') + 1);
    const auto dot = name.rfind('.');
    return dot != std::string_view::npos && !util::has({".html", ".htm", ".git"}, name.substr(dot));
}

bool names_archive(std::string_view url) {
    const auto name = last_segment(url);
    const auto known = util::Url::parse_http(std::string("http://host/a").append(after_last_hole(name)));
    return known && !address::archive_extension(*known).empty();
}

util::Strings as_file_urls(util::Strings urls) {
    for (auto& url : urls) {
        url += url.ends_with('/') ? hole("a file name") : "";
    }
    return urls;
}

std::string algorithm_of(std::string_view text) {
    for (const auto* algorithm : {"md5", "sha1", "sha256", "sha512"}) {
        if (text.size() == util::digest_length(algorithm) && util::is_hex(text)) {
            return algorithm;
        }
    }
    return {};
}

std::string digest_in(const std::string& text) {
    const auto separator = text.find_first_of(":=-");
    if (separator == std::string::npos || !is_known(text) ||
        util::digest_length(util::to_lower(text.substr(0, separator))) == 0) {
        return text;
    }
    const auto rest = text.substr(separator + 1);
    return text[separator] == '-' ? util::to_hex(util::from_base64(rest)) : rest;
}

bool is_checksum(const std::string& text) {
    return !algorithm_of(digest_in(text)).empty();
}

bool may_be_commit(const std::string& checksum, std::string_view url) {
    constexpr std::size_t k_abbreviated = 7;
    return algorithm_of(checksum) == "sha1" &&
           (!names_archive(url) || util::contains(url, checksum.substr(0, k_abbreviated)));
}

} // namespace mirror::scan
