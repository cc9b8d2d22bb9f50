#include "mirror/model/purl.hpp"

#include "mirror/util/url.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::model {

namespace {

std::string encoded(std::string_view text) {
    return util::replace_all(util::percent_encode(util::as_valid_utf8(text)), "%3A", ":");
}

} // namespace

std::string Purl::str() const {
    auto text =
        fmt::format("pkg:{}/{}{}{}{}{}", type,
                    type == "golang" ? util::replace_all(encoded(group), "%2F", "/") : encoded(group),
                    group.empty() ? "" : "/", encoded(name), version.empty() ? "" : "@", encoded(version));
    for (char separator = '?'; const auto& [key, value] : qualifiers) {
        if (!value.empty()) {
            text += fmt::format("{}{}={}", separator, key, encoded(value));
            separator = '&';
        }
    }
    return text;
}

} // namespace mirror::model
