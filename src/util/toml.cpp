#include "mirror/util/toml.hpp"

#include "mirror/util/bounded.hpp"
#include "mirror/util/encoding.hpp"
#include "mirror/util/spelling.hpp"
#include "mirror/util/utf8.hpp"
#include "toml_tidy.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::util {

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
            throw error(
                key,
                fmt::format(R"(unknown key "{}"; did you mean "{}"?)", key, nearest(to_lower(key), keys)),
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
