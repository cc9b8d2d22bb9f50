#pragma once

#include "mirror/util/text.hpp"

namespace mirror::scan {

/// A place in a text that knows its line. The tokenizers are written on it.
class Cursor {
public:
    explicit Cursor(std::string_view text, int line = 1) : m_rest(text), m_line(line) {}

    bool at_end() const { return m_rest.empty(); }
    /// A zero past the end.
    char peek(std::size_t ahead = 0) const { return ahead < m_rest.size() ? m_rest[ahead] : '\0'; }
    bool sees_any(std::string_view characters) const {
        return !at_end() && characters.find(peek()) != std::string_view::npos;
    }
    std::string_view rest() const { return m_rest; }
    int line() const { return m_line; }

    std::string_view take(std::size_t count = 1) {
        const auto taken = m_rest.substr(0, count);
        m_line += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    /// Takes `text` if it comes next.
    bool skip(std::string_view text) { return m_rest.starts_with(text) && take(text.size()) == text; }
    std::string_view take_any(std::string_view characters) {
        return take(m_rest.find_first_not_of(characters));
    }
    /// Up to `ending` or the end of the text, leaving `ending`.
    std::string_view take_until(std::string_view ending) { return take(m_rest.find(ending)); }

    /// Letters, digits and any of `also`.
    std::string_view take_word(std::string_view also = "_") {
        std::size_t length = 0;
        while (length < m_rest.size() && util::is_word(m_rest.substr(length, 1), also)) {
            ++length;
        }
        return take(length);
    }

private:
    std::string_view m_rest;
    int m_line;
};

} // namespace mirror::scan
