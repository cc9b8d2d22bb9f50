#pragma once

#include "mirror/util/text.hpp"

#include <boost/json/value.hpp>

#include <map>

namespace mirror::util {

namespace json = boost::json;

/// Throws an Error unless `text` is a JSON object.
json::object parse_json_object(std::string_view text);
/// The same for an array.
json::array parse_json_array(std::string_view text);
std::string compact_json(const json::value& value);
/// Indented by two spaces, with a final line break.
std::string pretty_json(const json::value& value);
/// Appends a value as `pretty_json` would write it within lines that have this indent.
void write_pretty(std::string& out, const json::value& value, const std::string& indent);

json::array to_json(const Strings& strings);
json::object to_json(const std::map<std::string, std::string>& strings);

/// Typed access to an untrusted object. A field of the wrong type throws an Error that names it. An absent or
/// null field reads as empty, zero or false.
class JsonFields {
public:
    explicit JsonFields(const json::value& value);
    explicit JsonFields(const json::object& object) : m_object(&object) {}

    bool has(std::string_view name) const { return find(name) != nullptr; }
    bool has_string(std::string_view name) const { return has(name) && find(name)->is_string(); }
    Strings names() const;
    std::string string(std::string_view name) const;
    std::uint64_t number(std::string_view name) const;
    bool flag(std::string_view name) const;
    Strings strings(std::string_view name) const;
    std::vector<std::uint64_t> numbers(std::string_view name) const;
    std::map<std::string, std::string> string_map(std::string_view name) const;
    /// The field must be present.
    JsonFields object(std::string_view name) const;
    std::vector<JsonFields> objects(std::string_view name) const;

private:
    const json::value* find(std::string_view name) const;
    const json::array& list(std::string_view name) const;

    const json::object* m_object;
};

} // namespace mirror::util
