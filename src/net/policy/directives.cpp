#include "mirror/net/policy/directives.hpp"

namespace mirror::policy {

Directives::Directives(const http::Headers& headers) {
    for (const auto& element : headers.elements("Cache-Control")) {
        auto halves = util::cut(element, "=");
        if (halves.after.size() > 1 && halves.after.ends_with('"') &&
            util::consume_prefix(halves.after, "\"")) {
            halves.after.remove_suffix(1);
        }
        m_values.emplace(util::to_lower(halves.before), halves.after);
    }
}

std::string Directives::value(const std::string& name) const {
    return has(name) ? m_values.at(name) : std::string();
}

std::optional<Seconds> Directives::seconds(const std::string& name) const {
    return has(name) ? std::optional(parse_seconds(value(name)).value_or(0)) : std::nullopt;
}

std::optional<Seconds> parse_seconds(std::string_view text) {
    constexpr std::uint64_t k_longest = 1ULL << 31U;
    if (text.empty() || !std::ranges::all_of(text, util::is_digit)) {
        return std::nullopt;
    }
    return static_cast<Seconds>(std::min(util::parse_number(text).value_or(k_longest), k_longest));
}

} // namespace mirror::policy
