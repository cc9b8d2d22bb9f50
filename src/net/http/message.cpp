#include "mirror/net/http/message.hpp"

#include "mirror/net/http/header_watch.hpp"
#include "mirror/util/digest.hpp"

#include <ostream> // Boost 1.81 lacks this include, which Clang needs.

#include <boost/beast/http/status.hpp>
#include <fmt/core.h>
#include <utility>

namespace mirror::http {
namespace {

/// `list` ends in a comma.
void add_elements(std::string_view list, util::Strings& elements) {
    bool is_quoted = false;
    for (std::size_t start = 0, i = 0; i < list.size(); ++i) {
        if (list[i] == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted && list[i] == '\\' && i + 2 < list.size()) {
            ++i;
        } else if (list[i] == ',' && (!is_quoted || i + 1 == list.size())) {
            elements.emplace_back(util::trim(list.substr(start, i - start)));
            start = i + 1;
        }
    }
}

} // namespace

void Headers::note_read(std::string_view name) const {
    if (m_watch) {
        m_watch->note(name);
    }
}

std::string Headers::get(std::string_view name) const {
    note_read(name);
    std::string values;
    std::string_view separator;
    for (const auto& field : m_fields) {
        if (util::equal_ignoring_case(field.first, name)) {
            values.append(std::exchange(separator, ", ")).append(field.second);
        }
    }
    return values;
}

bool Headers::has(std::string_view name) const {
    note_read(name);
    return std::ranges::any_of(
        m_fields, [&](const Field& field) { return util::equal_ignoring_case(field.first, name); });
}

bool Headers::has(Test test) const {
    if (m_watch) {
        m_watch->note(test);
    }
    return std::ranges::any_of(m_fields, test);
}

std::vector<Headers::Field>::const_iterator Headers::begin() const {
    if (m_watch) {
        m_watch->note_all();
    }
    return m_fields.begin();
}

util::Strings Headers::elements(std::string_view name) const {
    note_read(name);
    util::Strings elements;
    // Field by field, so that a quote that is left open cannot swallow the next one's no-store.
    for (const auto& field : m_fields) {
        if (util::equal_ignoring_case(field.first, name)) {
            add_elements(field.second + ',', elements);
        }
    }
    std::erase(elements, "");
    return elements;
}

Headers Headers::parse(std::string_view text) {
    Headers headers;
    for (const auto line : util::split(text, '\n')) {
        if (const auto field = util::cut(line, ":"); field.found) {
            headers.add(field.before, util::trim(field.after));
        }
    }
    return headers;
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

void Headers::remove_if(bool (*has_name)(std::string_view)) {
    std::erase_if(m_fields, [&](const Field& field) { return has_name(field.first); });
}

std::string Headers::serialize() const {
    std::string text;
    for (const auto& [name, value] : *this) {
        const auto start = text.size();
        text.append(name).append(": ").append(value);
        // Escaping leaves no way for a value to start a line of its own.
        for (auto i = text.size(); i-- > start;) {
            if (static_cast<unsigned char>(text[i]) < ' ' && text[i] != '\t') {
                text.replace(i, 1, fmt::format("\\x{:02x}", text[i]));
            }
        }
        text += "\r\n";
    }
    return text + "\r\n";
}

std::string_view standard_reason(int status) {
    namespace beast = boost::beast::http;
    return beast::obsolete_reason(beast::int_to_status(static_cast<unsigned>(status)));
}

std::string basic_authorization(std::string_view login) {
    return "Basic " + util::to_base64(login);
}

} // namespace mirror::http
