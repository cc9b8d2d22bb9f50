#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mirror::util {

/// An element, without its attributes.
struct Xml {
    /// The root element. It has no name if the text is not XML.
    static Xml parse(std::string_view document);

    /// The text of the first child of that name; empty if there is none.
    std::string text_of(std::string_view child_name) const;

    std::string name;
    std::string text;
    std::vector<Xml> children;
};

/// For use between tags.
std::string xml_escape(std::string_view text);

} // namespace mirror::util
