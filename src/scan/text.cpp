#include "text.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::scan {

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
    const auto lower = util::to_lower(text);
    return std::any_of(parts.begin(), parts.end(), [&](auto part) { return util::contains(lower, part); });
}

std::string last_segment(std::string_view path) {
    util::consume_suffix(path, "/");
    return std::string(path.substr(path.rfind('/') + 1));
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
