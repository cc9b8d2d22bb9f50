#include "mirror/util/json.hpp"
#include "commands.hpp"

#include <boost/json/parse.hpp>

#include <span>

namespace mirror::scan::cmake {
namespace {

namespace json = util::json;

const json::value* element_at(const json::value* value, std::span<const std::string> path) {
    for (const auto& step : path) {
        if (value != nullptr && value->is_object()) {
            value = value->as_object().if_contains(step);
        } else {
            const auto index = util::parse_number(step);
            value = value != nullptr && value->is_array() && index ? value->as_array().if_contains(*index)
                                                                   : nullptr;
        }
    }
    return value;
}

std::string as_cmake_text(const json::value& value) {
    if (value.is_bool()) {
        return value.as_bool() ? "ON" : "OFF";
    }
    if (value.is_string()) {
        return std::string(value.as_string());
    }
    return value.is_null() ? "" : util::compact_json(value);
}

/// CMake keeps an object's members in the order of their names.
std::optional<std::string> member_name(const json::value* value, const std::string& number) {
    const auto index = util::parse_number(number);
    if (value == nullptr || !value->is_object() || !index || *index >= value->as_object().size()) {
        return std::nullopt;
    }
    auto names = util::JsonFields(*value).names();
    std::ranges::sort(names);
    return names[*index];
}

/// Null for text that is not JSON.
json::value parse_json(const std::string& text) {
    json::parse_options options;
    options.allow_comments = options.allow_trailing_commas = true;
    boost::system::error_code error;
    return json::parse(text, error, {}, options);
}

/// Nothing where CMake reports an error.
std::optional<std::string> query(const std::string& operation, const std::string& text,
                                 std::span<const std::string> path) {
    const auto document = parse_json(text);
    const auto* top = document.is_null() ? nullptr : &document;
    if (operation == "MEMBER") {
        return path.empty() ? std::nullopt
                            : member_name(element_at(top, path.first(path.size() - 1)), path.back());
    }
    const auto* value = element_at(top, path);
    if (value == nullptr || (operation == "LENGTH" && !value->is_structured())) {
        return std::nullopt;
    }
    if (operation == "LENGTH") {
        return std::to_string(value->is_array() ? value->as_array().size() : value->as_object().size());
    }
    if (operation == "TYPE") {
        return value->is_number() ? "NUMBER"
               : value->is_bool() ? "BOOLEAN"
                                  : util::to_upper(std::string(to_string(value->kind())));
    }
    return as_cmake_text(*value);
}

} // namespace

std::vector<Words> with_each_member(std::vector<Words> ways) {
    constexpr std::size_t k_max_ways = 32;
    std::vector<Words> result;
    for (std::size_t i = 0; i < ways.size(); ++i) {
        const auto way = ways[i];
        const auto& words = way.words;
        const auto text = std::min(std::ranges::find(words, "GET"), words.end() - 1) + 1;
        const auto key =
            std::find_if(text, words.end(), [](const auto& word) { return !is_known(without_unset(word)); });
        const auto document = key != words.end() && key != text ? parse_json(*text) : json::value();
        const auto* parent = document.is_null() ? nullptr : element_at(&document, {text + 1, key});
        if (parent == nullptr || !parent->is_object() ||
            ways.size() + parent->as_object().size() > k_max_ways) {
            result.push_back(way);
            continue;
        }
        for (const auto& name : util::JsonFields(*parent).names()) {
            if (const Guard named = {Assumption::that(*key, name)};
                could_be(*key, name) && compatible(way.guard, named)) {
                ways.push_back({joined(way.guard, named), words});
                ways.back().words[static_cast<std::size_t>(key - words.begin())] = name;
            }
        }
    }
    return result;
}

Assignments use_json(const util::Strings& words) {
    const auto& output = words[1];
    const bool has_error_variable = words.size() > 3 && words[2] == "ERROR_VARIABLE";
    const auto rest = tail(words, has_error_variable ? 4 : 2);
    const bool is_computable = rest.size() > 1 && util::has({"GET", "LENGTH", "MEMBER", "TYPE"}, rest[0]) &&
                               is_known(without_unset(util::join(rest, "")));
    const auto result = is_computable ? query(rest[0], rest[1], std::span(rest).subspan(2)) : std::nullopt;
    const auto unknown = derived_hole(rest.size() > 1 ? rest[1] : "", output);
    // Without a variable for it, an error ends the configuration, so its value must make no URL.
    Assignments assignments = {
        {output, result.value_or(is_computable && has_error_variable ? "NOTFOUND" : unknown)}};
    if (has_error_variable) {
        assignments[words[3]] = !is_computable ? hole(words[3]) : result ? "NOTFOUND" : "error";
    }
    return assignments;
}

} // namespace mirror::scan::cmake
