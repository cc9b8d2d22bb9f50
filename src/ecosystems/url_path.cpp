#include "mirror/ecosystems/url_path.hpp"

#include <cstring>

namespace mirror::ecosystems {

UrlPath::UrlPath(const util::Url& url) {
    for (const auto segment : util::split(url.path, '/')) {
        if (!segment.empty()) {
            segments.push_back(util::percent_decode(segment));
        }
    }
}

std::string path_before(std::string_view path, std::string_view marker) {
    const auto at = path.rfind(marker);
    return at == std::string_view::npos ? "" : std::string(path.substr(0, at)) + '/';
}

bool is_version(std::string_view text) {
    return !text.empty() && util::is_digit(text[0]);
}

bool is_semver_before(const std::string& left, const std::string& right) {
    const auto is_release = [](std::string_view version) {
        return !util::contains(util::cut(version, "+").before, "-");
    };
    return is_release(left) != is_release(right) ? is_release(right)
                                                 : strverscmp(left.c_str(), right.c_str()) < 0;
}

std::string semver_series(std::string_view version) {
    return std::string(version.substr(0, version.find('.', version.find_first_not_of("0."))));
}

util::Halves cut_at_last(std::string_view text, char separator) {
    const auto at = text.rfind(separator);
    return at == std::string_view::npos ? util::Halves{text, {}, false}
                                        : util::Halves{text.substr(0, at), text.substr(at + 1), true};
}

} // namespace mirror::ecosystems
