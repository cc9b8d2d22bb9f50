#include "page.hpp"

#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::admin {

std::string Visit::parameter(std::string_view name) const {
    for (const auto pair : util::split(util::cut(url.query, "?").after, '&')) {
        if (const auto halves = util::cut(pair, "="); halves.before == name) {
            return util::percent_decode(util::replace_all(halves.after, "+", " "));
        }
    }
    return {};
}

std::optional<std::int64_t> Visit::number(std::string_view name) const {
    const auto text = parameter(name);
    if (text.empty()) {
        return std::nullopt;
    }
    const auto value = util::parse_number(text);
    if (!value || *value > INT64_MAX) {
        throw http::BadMessage(400, fmt::format("{} must be a whole number", name));
    }
    return static_cast<std::int64_t>(*value);
}

serve::Reply page_reply(std::string body, std::string_view type) {
    return serve::text_reply(serve::Outcome::page, 200, std::move(body), type);
}

serve::Reply json_reply(const util::json::object& object) {
    return page_reply(util::printable_json(util::pretty_json(object)), "application/json");
}

} // namespace mirror::admin
