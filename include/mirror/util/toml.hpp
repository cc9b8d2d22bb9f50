#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <toml++/toml.h>

namespace mirror::util {

/// Throws if the file is too large to be a manifest or a configuration.
std::string read_toml_file(const Path& file);

/// Accepts UTF-16, and text pasted from web pages. `file` starts the message of any Error.
toml::table parse_toml(std::string_view bytes, const std::string& file);

/// Typed access to one TOML table. Every Error starts with FILE:LINE.
class TomlTable {
public:
    TomlTable(const toml::table& table, std::string file);

    /// Throws for any other key, and names the nearest known one.
    void allow_only(const Strings& keys) const;

    bool has(std::string_view key) const { return m_table->contains(key); }
    bool has_flag(std::string_view key) const { return (*m_table)[key].is_boolean(); }
    bool has_table(std::string_view key) const { return (*m_table)[key].is_table(); }
    bool has_string(std::string_view key) const { return (*m_table)[key].is_string(); }
    Strings keys() const;
    /// Without spaces at its ends; empty if absent.
    std::string string(std::string_view key) const;
    /// As `string`, but a number or a time counts too, as TOML writes it.
    std::string scalar(std::string_view key) const;
    /// Relative to the file's folder, in which a backslash separates folders too.
    Path path(std::string_view key) const;
    /// A single string counts as a list of one.
    Strings strings(std::string_view key) const;
    /// Rejects a Windows path such as "a\new", in which TOML reads "\n" as an escape.
    void require_no_escapes(std::string_view key) const;
    /// As `strings`, but numbers count too.
    Strings words(std::string_view key) const;
    bool flag(std::string_view key, bool fallback) const;
    std::optional<TomlTable> table(std::string_view key) const;
    /// The table under these keys, each inside the one before; an empty one if any is absent.
    TomlTable nested(std::initializer_list<std::string_view> keys) const;
    /// The tables written as [[key]].
    std::vector<TomlTable> tables(std::string_view key) const;

    const std::string& file() const { return m_file; }
    /// FILE:LINE of a key, or of the table itself if it has no such key.
    std::string where(std::string_view key = {}) const;
    Error error(std::string_view key, std::string_view message, std::string remedy) const;

private:
    const toml::table* m_table;
    std::string m_file;
};

} // namespace mirror::util
