#include "mirror/util/xml.hpp"

#include "mirror/util/text.hpp"

#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

namespace mirror::util {
namespace {

namespace ptree = boost::property_tree;

/// The parser recurses, and has no limit of its own.
bool is_nested_too_deeply(std::string_view document) {
    constexpr int k_deepest_element = 100;
    int depth = 0;
    for (std::size_t at = 0; at < document.size() && depth <= k_deepest_element; ++at) {
        if (const auto pair = document.substr(at, 2); pair == "</" || pair == "/>") {
            depth = std::max(depth - 1, 0);
        } else if (pair[0] == '<' && pair != "<?" && pair != "<!") {
            ++depth;
        }
    }
    return depth > k_deepest_element;
}

Xml element_from(const std::string& name, const ptree::ptree& tree) {
    Xml element = {name, tree.data(), {}};
    for (const auto& [child_name, child] : tree) {
        if (child_name != "<xmlattr>") {
            element.children.push_back(element_from(child_name, child));
        }
    }
    return element;
}

} // namespace

Xml Xml::parse(std::string_view document) {
    if (is_nested_too_deeply(document)) {
        return {};
    }
    ptree::ptree tree;
    std::istringstream stream{std::string(document)};
    try {
        ptree::read_xml(stream, tree, ptree::xml_parser::no_comments);
    } catch (const ptree::xml_parser_error&) {
        return {};
    }
    return tree.empty() ? Xml() : element_from(tree.front().first, tree.front().second);
}

std::string Xml::text_of(std::string_view child_name) const {
    const auto found = std::ranges::find(children, child_name, &Xml::name);
    return found == children.end() ? "" : found->text;
}

std::string xml_escape(std::string_view text) {
    return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

} // namespace mirror::util
