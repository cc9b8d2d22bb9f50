#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <memory>

namespace mirror::util {

/// Typed access to one node of a YAML document. An absent or null node reads as empty. Every Error starts
/// with FILE:LINE.
class YamlNode {
public:
    /// Reads the first document of UTF-8 text.
    static YamlNode parse(std::string_view text, const std::string& file);

    bool is_map() const;
    bool has(std::string_view key) const { return (*this)[key].m_id != 0; }
    YamlNode operator[](std::string_view key) const;
    Strings keys() const;
    std::vector<YamlNode> items() const;
    /// As written, so that 3.10 stays 3.10.
    std::string string() const;
    Strings strings() const;

    std::size_t line() const { return m_line; }
    /// FILE:LINE of the node, or of the map that lacks it.
    std::string where() const;
    Error error(std::string_view message, std::string remedy = {}) const;

private:
    struct Document;

    YamlNode(std::shared_ptr<Document> document, int id, std::size_t line);

    std::shared_ptr<Document> m_document;
    /// Libyaml's index of the node; 0 if it is absent.
    int m_id = 0;
    std::size_t m_line;
};

} // namespace mirror::util
