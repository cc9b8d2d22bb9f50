#include "mirror/document/table.hpp"

#include "mirror/util/encoding.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::document {

toml::table parse_toml(std::string_view bytes, const std::string& file) {
    try {
        return toml::parse(util::decode_text(bytes));
    } catch (const toml::parse_error& error) {
        throw util::Error(
            fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()),
            "The file must be TOML, in UTF-8 or UTF-16, with its strings in plain double quotes.");
    }
}

Table::Table(const toml::table& table, std::string file) : m_table(&table), m_file(std::move(file)) {}

void Table::allow_only(const util::Strings& keys) const {
    for (const auto& key : this->keys()) {
        if (!util::has(keys, key)) {
            throw error(key,
                        fmt::format(R"(unknown key "{}"; did you mean "{}"?)", key,
                                    util::nearest(util::to_lower(key), keys)),
                        fmt::format("The keys here are {}.", util::join(keys, ", ")));
        }
    }
}

util::Strings Table::keys() const {
    util::Strings names;
    for (const auto& item : *m_table) {
        names.emplace_back(item.first.str());
    }
    return names;
}

std::string Table::string(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_string()) {
        throw error(key, fmt::format("\"{}\" must be a string", key), "Write one value, in double quotes.");
    }
    return node != nullptr ? std::string(util::trim(node->as_string()->get())) : std::string();
}

util::Strings Table::strings(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node == nullptr) {
        return {};
    }
    if (!node->is_array()) {
        return {string(key)};
    }
    util::Strings result;
    for (const auto& item : *node->as_array()) {
        if (!item.is_string() || util::trim(item.as_string()->get()).empty()) {
            throw error(key, fmt::format("\"{}\" must be a list of strings, none of them empty", key),
                        "Put each item in double quotes, version numbers too.");
        }
        result.emplace_back(util::trim(item.as_string()->get()));
    }
    return result;
}

util::Strings Table::words(std::string_view key) const {
    const auto word = [&](const toml::node& node) {
        if (!node.is_string() && !node.is_integer()) {
            throw error(key, fmt::format("\"{}\" takes strings and whole numbers", key),
                        "Put the value in double quotes.");
        }
        return node.is_string() ? std::string(util::trim(node.as_string()->get()))
                                : std::to_string(node.as_integer()->get());
    };
    util::Strings result;
    if (const auto* node = m_table->get(key); node != nullptr && node->is_array()) {
        std::transform(node->as_array()->begin(), node->as_array()->end(), std::back_inserter(result), word);
    } else if (node != nullptr) {
        result.push_back(word(*node));
    }
    return result;
}

bool Table::flag(std::string_view key, bool fallback) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_boolean()) {
        throw error(key, fmt::format("\"{}\" must be true or false", key), "Write it without quotes.");
    }
    return node != nullptr ? node->as_boolean()->get() : fallback;
}

std::optional<Table> Table::table(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node != nullptr && !node->is_table()) {
        throw error(key, fmt::format("\"{}\" must be a table", key), fmt::format("Start it with [{}].", key));
    }
    return node != nullptr ? std::optional(Table(*node->as_table(), m_file)) : std::nullopt;
}

std::vector<Table> Table::tables(std::string_view key) const {
    const auto* node = m_table->get(key);
    if (node == nullptr) {
        return {};
    }
    if (!node->is_array() || (!node->as_array()->empty() && !node->is_array_of_tables())) {
        throw error(key, fmt::format("\"{}\" must be a list of tables", key),
                    fmt::format("Start each entry with [[{}]], in double brackets.", key));
    }
    std::vector<Table> result;
    for (const auto& item : *node->as_array()) {
        result.emplace_back(*item.as_table(), m_file);
    }
    return result;
}

std::string Table::where(std::string_view key) const {
    const toml::node* node = has(key) ? m_table->get(key) : m_table;
    return fmt::format("{}:{}", m_file, std::max<std::size_t>(node->source().begin.line, 1));
}

util::Error Table::error(std::string_view key, std::string_view message, std::string remedy) const {
    return util::Error(fmt::format("{}: {}", where(key), message), std::move(remedy));
}

} // namespace mirror::document
