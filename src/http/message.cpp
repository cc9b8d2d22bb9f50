#include "mirror/http/message.hpp"

#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

namespace mirror::http {

std::string Headers::get(std::string_view name) const {
    util::Strings values;
    for (const auto& field : m_fields) {
        if (util::equal_ignoring_case(field.first, name)) {
            values.push_back(field.second);
        }
    }
    return util::join(values, ", ");
}

void Headers::add(std::string_view name, std::string_view value) {
    m_fields.emplace_back(name, value);
}

void Headers::set(std::string_view name, std::string_view value) {
    remove(name);
    add(name, value);
}

void Headers::remove(std::string_view name) {
    std::erase_if(m_fields, [&](const Field& field) { return util::equal_ignoring_case(field.first, name); });
}

std::string Headers::serialize() const {
    std::string text;
    for (const auto& [name, value] : m_fields) {
        // Escaping leaves no way for a value to start a line of its own.
        text += fmt::format("{}: {}\r\n", util::printable(name), util::printable(value));
    }
    return text + "\r\n";
}

std::string_view standard_reason(int status) {
    namespace beast = boost::beast::http;
    return beast::obsolete_reason(beast::int_to_status(static_cast<unsigned>(status)));
}

} // namespace mirror::http
