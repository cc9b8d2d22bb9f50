#include "mirror/util/json.hpp"

#include "mirror/util/error.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace mirror::util {
namespace {

/// `value` is null where a field has another type than the one asked for.
template <typename T>
const T& expect(const T* value, std::string_view name, std::string_view type) {
    if (value == nullptr) {
        throw Error(fmt::format("\"{}\" is not {}", name, type));
    }
    return *value;
}

std::string text_of(const json::value& value, std::string_view name) {
    const auto& text = expect(value.if_string(), name, "text");
    return {text.data(), text.size()};
}

std::uint64_t number_of(const json::value& value, std::string_view name) {
    boost::system::error_code error;
    const auto number = value.to_number<std::uint64_t>(error);
    return expect(error ? nullptr : &number, name, "a whole number");
}

/// Null for text that is not JSON.
json::value parse_json(std::string_view text) {
    constexpr std::size_t k_deepest = 32;
    json::parse_options options;
    options.max_depth = k_deepest;
    options.allow_invalid_utf8 = true; // Git allows any bytes in the name of a ref.
    boost::system::error_code error;
    auto value = json::parse(text, error, {}, options);
    if (error == json::error::too_deep) {
        throw Error(fmt::format("its JSON is nested deeper than the limit of {} levels", k_deepest));
    }
    return value;
}

} // namespace

json::array parse_json_array(std::string_view text) {
    auto value = parse_json(text);
    if (!value.is_array()) {
        throw Error("not a JSON array");
    }
    return std::move(value.get_array());
}

json::object parse_json_object(std::string_view text) {
    auto value = parse_json(text);
    if (!value.is_object()) {
        throw Error("not a JSON object");
    }
    return std::move(value.get_object());
}

std::string compact_json(const json::value& value) {
    return json::serialize(value);
}

void write_pretty(std::string& out, const json::value& value, const std::string& indent) {
    const std::string inner = indent + "  ";
    if (value.is_object() && !value.get_object().empty()) {
        for (const char* separator = "{\n"; const auto& field : value.get_object()) {
            out.append(separator).append(inner).append(json::serialize(field.key())).append(": ");
            write_pretty(out, field.value(), inner);
            separator = ",\n";
        }
        out += fmt::format("\n{}}}", indent);
    } else if (value.is_array() && !value.get_array().empty()) {
        for (const char* separator = "[\n"; const auto& item : value.get_array()) {
            out.append(separator).append(inner);
            write_pretty(out, item, inner);
            separator = ",\n";
        }
        out += fmt::format("\n{}]", indent);
    } else {
        out += json::serialize(value);
    }
}

std::string pretty_json(const json::value& value) {
    std::string out;
    write_pretty(out, value, "");
    return out + '\n';
}

json::array to_json(const Strings& strings) {
    json::array array(strings.begin(), strings.end());
    return array;
}

json::object to_json(const std::map<std::string, std::string>& strings) {
    json::object object;
    for (const auto& [name, text] : strings) {
        object[name] = text;
    }
    return object;
}

JsonFields::JsonFields(const json::value& value)
    : m_object(&expect(value.if_object(), "an entry", "an object")) {}

const json::value* JsonFields::find(std::string_view name) const {
    const auto* value = m_object->if_contains(name);
    return value == nullptr || value->is_null() ? nullptr : value;
}

Strings JsonFields::names() const {
    Strings result;
    for (const auto& field : *m_object) {
        result.emplace_back(field.key());
    }
    return result;
}

std::string JsonFields::string(std::string_view name) const {
    return has(name) ? text_of(*find(name), name) : std::string();
}

std::uint64_t JsonFields::number(std::string_view name) const {
    return has(name) ? number_of(*find(name), name) : 0;
}

bool JsonFields::flag(std::string_view name) const {
    return has(name) && expect(find(name)->if_bool(), name, "true or false");
}

const json::array& JsonFields::list(std::string_view name) const {
    static const json::array k_empty;
    return has(name) ? expect(find(name)->if_array(), name, "a list") : k_empty;
}

Strings JsonFields::strings(std::string_view name) const {
    Strings result;
    for (const auto& item : list(name)) {
        result.push_back(text_of(item, name));
    }
    return result;
}

std::vector<std::uint64_t> JsonFields::numbers(std::string_view name) const {
    std::vector<std::uint64_t> result;
    for (const auto& item : list(name)) {
        result.push_back(number_of(item, name));
    }
    return result;
}

std::map<std::string, std::string> JsonFields::string_map(std::string_view name) const {
    std::map<std::string, std::string> result;
    if (has(name)) {
        for (const auto& field : *object(name).m_object) {
            result.emplace(field.key(), text_of(field.value(), name));
        }
    }
    return result;
}

JsonFields JsonFields::object(std::string_view name) const {
    return JsonFields(expect(has(name) ? find(name)->if_object() : nullptr, name, "an object"));
}

std::vector<JsonFields> JsonFields::objects(std::string_view name) const {
    const auto& items = list(name);
    return {items.begin(), items.end()};
}

} // namespace mirror::util
