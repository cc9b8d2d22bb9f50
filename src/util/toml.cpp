#include "mirror/util/toml.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <array>
#include <sstream>
#include <utility>

namespace mirror::util {
namespace {

/// Spaces that come with pasted text: no-break, narrow no-break, zero-width and ideographic. The last is the
/// byte order mark of an appended file.
constexpr std::array k_other_spaces = {"\u00a0", "\u202f", "\u200b", "\u3000", "\ufeff"};

bool consume_leading_space(std::string_view& text) {
    return std::ranges::any_of(k_other_spaces,
                               [&](const char* space) { return consume_prefix(text, space); });
}

bool consume_trailing_space(std::string_view& text) {
    return std::ranges::any_of(k_other_spaces,
                               [&](const char* space) { return consume_suffix(text, space); });
}

/// The length, with quotes, of the string that starts `text`. The parser reports one that is not closed.
std::size_t quoted_length(std::string_view text) {
    const char quote = text[0];
    const auto delimiter = text.substr(0, text.starts_with(std::string(3, quote)) ? 3 : 1);
    for (auto at = delimiter.size(); at < text.size(); ++at) {
        if (quote == '"' && text[at] == '\\') {
            ++at;
        } else if (text[at] == quote && text.substr(at).starts_with(delimiter)) {
            // A multi-line string may end in quotes of its own.
            return delimiter.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quote, at), text.size());
        }
    }
    return text.size();
}

/// Removes what pasting and editors add between values: comments, which may be in any encoding, Unicode
/// spaces, and Markdown fences. Strings and line numbers do not change. Throws for a key so deep that the
/// parser would exhaust the stack.
std::string tidied(std::string_view text, const std::string& file) {
    constexpr int k_most_key_parts = 16;
    std::string result;
    for (int key_parts = 1; !text.empty();) {
        const char c = text[0];
        if (c == '#' || text.starts_with("```")) {
            text.remove_prefix(cut(text, "\n").before.size());
            continue;
        }
        if (static_cast<unsigned char>(c) >= 0x80 && consume_leading_space(text)) {
            result += ' ';
            continue;
        }
        key_parts = c == '=' || c == ',' || c == '\n' ? 1 : key_parts + (c == '.' ? 1 : 0);
        if (key_parts > k_most_key_parts) {
            throw Error(fmt::format("{}:{}: a key has more than the limit of {} parts", file,
                                    std::ranges::count(result, '\n') + 1, k_most_key_parts),
                        "Put a key or a value that has dots in double quotes.");
        }
        const auto length = c == '"' || c == '\'' ? quoted_length(text) : 1;
        result += text.substr(0, length);
        text.remove_prefix(length);
    }
    return result;
}

/// As `trim`, but removes `k_other_spaces` too.
std::string trimmed(std::string_view value) {
    do {
        value = trim(value);
    } while (consume_leading_space(value) || consume_trailing_space(value));
    return std::string(value);
}

} // namespace

std::string read_toml_file(const Path& file) {
    constexpr std::uint64_t k_largest_file = 64ULL << 20U;
    return read_file_within(file, k_largest_file, "Give a TOML file.");
}

toml::table parse_toml(std::string_view bytes, const std::string& file) {
    try {
        return toml::parse(tidied(decode_text(bytes), file));
    } catch (const toml::parse_error& error) {
        throw Error(fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()),
                    "The file must be TOML, in UTF-8 or UTF-16, with its strings in plain double "
                    "quotes and its paths with forward slashes.");
    }
}

TomlTable::TomlTable(const toml::table& table, std::string file) : m_table(&table), m_file(std::move(file)) {}

void TomlTable::allow_only(const Strings& keys) const {
    for (const auto& key : this->keys()) {
        if (!util::has(keys, key)) {
            const auto suggestion = nearest(to_lower(key), keys);
            throw error(key, fmt::format(R"(unknown key "{}"; did you mean "{}"?)", key, suggestion),
                        fmt::format("The keys here are {}.", join(keys, ", ")));
        }
    }
}

Strings TomlTable::keys() const {
    Strings names;
    for (const auto& item : *m_table) {
        names.emplace_back(item.first.str());
    }
    return names;
}

std::string TomlTable::string(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_string()) {
        throw error(key, fmt::format("\"{}\" must be a string", key), "Write one value, in double quotes.");
    }
    return node != nullptr ? trimmed(node->as_string()->get()) : std::string();
}

std::string TomlTable::scalar(std::string_view key) const {
    const auto node = (*m_table)[key];
    if (!node.is_number() && !node.is_date_time()) {
        return string(key);
    }
    std::ostringstream text;
    text << node;
    return text.str();
}

Path TomlTable::path(std::string_view key) const {
    require_no_escapes(key);
    return Path(m_file).parent_path() / replace_all(string(key), "\\", "/");
}

Strings TomlTable::strings(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node == nullptr) {
        return {};
    }
    if (!node->is_array()) {
        return {string(key)};
    }
    Strings result;
    for (const auto& item : *node->as_array()) {
        if (!item.is_string() || trimmed(item.as_string()->get()).empty()) {
            throw error(key, fmt::format("\"{}\" must be a list of strings, none of them empty", key),
                        "Put each item in double quotes, version numbers too.");
        }
        result.push_back(trimmed(item.as_string()->get()));
    }
    return result;
}

void TomlTable::require_no_escapes(std::string_view key) const {
    for (const auto& path : strings(key)) {
        if (has_control_character(path)) {
            throw error(key, fmt::format("a backslash in \"{}\" was read as an escape", printable(path)),
                        "Write the path with forward slashes, or in single quotes.");
        }
    }
}

Strings TomlTable::words(std::string_view key) const {
    const auto word = [&](const toml::node& node) {
        if (!node.is_string() && !node.is_integer()) {
            throw error(key, fmt::format("\"{}\" takes strings and whole numbers", key),
                        "Put the value in double quotes.");
        }
        return node.is_string() ? trimmed(node.as_string()->get()) : std::to_string(node.as_integer()->get());
    };
    Strings result;
    if (const auto* node = m_table->get(key); node != nullptr && node->is_array()) {
        std::transform(node->as_array()->begin(), node->as_array()->end(), std::back_inserter(result), word);
    } else if (node != nullptr) {
        result.push_back(word(*node));
    }
    return result;
}

bool TomlTable::flag(std::string_view key, bool fallback) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_boolean()) {
        throw error(key, fmt::format("\"{}\" must be true or false", key), "Write it without quotes.");
    }
    return node != nullptr ? node->as_boolean()->get() : fallback;
}

std::optional<TomlTable> TomlTable::table(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_table()) {
        throw error(key, fmt::format("\"{}\" must be a table", key), fmt::format("Start it with [{}].", key));
    }
    return node != nullptr ? std::optional(TomlTable(*node->as_table(), m_file)) : std::nullopt;
}

TomlTable TomlTable::nested(std::initializer_list<std::string_view> keys) const {
    static const toml::table k_empty;
    auto result = *this;
    for (const auto key : keys) {
        result = result.table(key).value_or(TomlTable(k_empty, m_file));
    }
    return result;
}

std::vector<TomlTable> TomlTable::tables(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node == nullptr) {
        return {};
    }
    if (!node->is_array() || (!node->as_array()->empty() && !node->is_array_of_tables())) {
        throw error(key, fmt::format("\"{}\" must be a list of tables", key),
                    fmt::format("Start each entry with [[{}]], in double brackets.", key));
    }
    std::vector<TomlTable> result;
    for (const auto& item : *node->as_array()) {
        result.emplace_back(*item.as_table(), m_file);
    }
    return result;
}

std::string TomlTable::where(std::string_view key) const {
    const toml::node* node = has(key) ? m_table->get(key) : m_table;
    return fmt::format("{}:{}", m_file, std::max<std::size_t>(node->source().begin.line, 1));
}

Error TomlTable::error(std::string_view key, std::string_view message, std::string remedy) const {
    return Error(fmt::format("{}: {}", where(key), message), std::move(remedy));
}

} // namespace mirror::util
