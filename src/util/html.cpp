#include "mirror/util/html.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::util {
namespace {

constexpr std::array<std::pair<char, std::string_view>, 5> k_entities = {
    {{'&', "amp"}, {'<', "lt"}, {'>', "gt"}, {'"', "quot"}, {'\'', "apos"}}};

std::optional<char> entity_value(std::string_view name) {
    if (consume_prefix(name, "#")) {
        const int base = consume_prefix(name, "x") ? 16 : 10;
        const auto code = parse_number(name, base);
        return code && *code < 128 ? std::optional(static_cast<char>(*code)) : std::nullopt;
    }
    const auto* found = std::ranges::find_if(k_entities, [&](auto& e) { return e.second == name; });
    return found != k_entities.end() ? std::optional(found->first) : std::nullopt;
}

} // namespace

std::string escape_html(std::string_view text) {
    std::string result(text);
    for (const auto& [character, name] : k_entities) {
        result = replace_all(result, {&character, 1}, fmt::format("&{};", name));
    }
    return result;
}

std::string unescape_html(std::string_view text) {
    std::string result;
    for (auto halves = cut(text, "&"); halves.found; halves = cut(text, "&")) {
        constexpr std::size_t k_longest_entity = 16; // Bounds the search after each & of a long run.
        const auto entity = cut(halves.after.substr(0, k_longest_entity), ";");
        const auto value = entity.found ? entity_value(entity.before) : std::nullopt;
        result.append(halves.before).push_back(value.value_or('&'));
        text = halves.after.substr(value ? entity.before.size() + 1 : 0);
    }
    return result.append(text);
}

} // namespace mirror::util
