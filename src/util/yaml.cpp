#include "mirror/util/yaml.hpp"

#include "mirror/util/handle.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <span>

namespace mirror::util {
namespace {

constexpr const char* k_yaml_remedy = "The file must be YAML, in UTF-8 or UTF-16, indented with spaces.";

class YamlParser : Immovable {
public:
    YamlParser(std::string_view text, std::string file) : m_file(std::move(file)) {
        yaml_parser_initialize(&m_parser);
        yaml_parser_set_input_string(&m_parser, reinterpret_cast<const unsigned char*>(text.data()),
                                     text.size());
    }
    ~YamlParser() { yaml_parser_delete(&m_parser); }

    void load(yaml_document_t& document) { require(yaml_parser_load(&m_parser, &document)); }

    /// Libyaml's time grows with the square of the depth, and a reader's with each use of an alias.
    void require_within_limits() {
        constexpr int k_deepest = 64;
        constexpr int k_most_aliases = 1000;
        int aliases = 0;
        for (int depth = 0;;) {
            yaml_event_t event{};
            require(yaml_parser_parse(&m_parser, &event));
            const auto type = event.type;
            const auto line = event.start_mark.line + 1;
            yaml_event_delete(&event);
            depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT ? 1 : 0;
            depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT ? 1 : 0;
            aliases += type == YAML_ALIAS_EVENT ? 1 : 0;
            if (depth > k_deepest || aliases > k_most_aliases) {
                throw Error(fmt::format("{}:{}: the YAML passes the limit of {} levels and {} aliases",
                                        m_file, line, k_deepest, k_most_aliases));
            }
            if (type == YAML_DOCUMENT_END_EVENT || type == YAML_STREAM_END_EVENT) {
                return;
            }
        }
    }

private:
    void require(int result) const {
        if (result == 0) {
            throw Error(fmt::format("{}:{}: {}", m_file, m_parser.problem_mark.line + 1,
                                    m_parser.problem != nullptr ? m_parser.problem : "it cannot be read"),
                        k_yaml_remedy);
        }
    }

    yaml_parser_t m_parser{};
    std::string m_file;
};

std::string_view text_of_scalar(const yaml_node_t& node) {
    return {reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length};
}

bool is_null(const yaml_node_t& node) {
    return node.type == YAML_SCALAR_NODE && node.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           has({"", "~", "null"}, text_of_scalar(node));
}

std::span<const yaml_node_pair_t> pairs_of(const yaml_node_t* map) {
    return map == nullptr ? std::span<const yaml_node_pair_t>()
                          : std::span(map->data.mapping.pairs.start, map->data.mapping.pairs.top);
}

} // namespace

struct YamlNode::Document : Immovable {
    ~Document() { yaml_document_delete(&tree); }

    /// Null if it is absent.
    const yaml_node_t* node(const YamlNode& of, yaml_node_type_t type, std::string_view noun) {
        const auto* found = yaml_document_get_node(&tree, of.m_id);
        if (found != nullptr && found->type != type) {
            throw of.error(fmt::format("{} is expected here", noun), "Check the dashes and the indentation.");
        }
        return found;
    }

    yaml_document_t tree{};
    std::string file;
};

YamlNode::YamlNode(std::shared_ptr<Document> document, int id, std::size_t line)
    : m_document(std::move(document)), m_line(line) {
    if (const auto* node = yaml_document_get_node(&m_document->tree, id)) {
        m_id = is_null(*node) ? 0 : id;
        m_line = node->start_mark.line + 1;
    }
}

YamlNode YamlNode::parse(std::string_view text, const std::string& file) {
    const auto valid = as_valid_utf8(text); // A comment may be in any encoding.
    YamlParser(valid, file).require_within_limits();
    auto document = std::make_shared<Document>();
    document->file = file;
    YamlParser(valid, file).load(document->tree);
    return {std::move(document), 1, 1};
}

bool YamlNode::is_map() const {
    return m_id != 0 && yaml_document_get_node(&m_document->tree, m_id)->type == YAML_MAPPING_NODE;
}

YamlNode YamlNode::operator[](std::string_view key) const {
    for (const auto& pair : pairs_of(m_document->node(*this, YAML_MAPPING_NODE, "a map of keys"))) {
        const auto& name = *yaml_document_get_node(&m_document->tree, pair.key);
        if (name.type == YAML_SCALAR_NODE && text_of_scalar(name) == key) {
            return {m_document, pair.value, m_line};
        }
    }
    return {m_document, 0, m_line};
}

Strings YamlNode::keys() const {
    Strings names;
    for (const auto& pair : pairs_of(m_document->node(*this, YAML_MAPPING_NODE, "a map of keys"))) {
        names.push_back(YamlNode(m_document, pair.key, m_line).string());
    }
    return names;
}

std::vector<YamlNode> YamlNode::items() const {
    std::vector<YamlNode> result;
    if (const auto* list = m_document->node(*this, YAML_SEQUENCE_NODE, "a list")) {
        for (const int id : std::span(list->data.sequence.items.start, list->data.sequence.items.top)) {
            result.push_back({m_document, id, m_line});
        }
    }
    return result;
}

std::string YamlNode::string() const {
    const auto* scalar = m_document->node(*this, YAML_SCALAR_NODE, "a single value");
    return std::string(scalar != nullptr ? trim(text_of_scalar(*scalar)) : "");
}

Strings YamlNode::strings() const {
    Strings result;
    std::ranges::transform(items(), std::back_inserter(result), &YamlNode::string);
    std::erase(result, "");
    return result;
}

std::string YamlNode::where() const {
    return fmt::format("{}:{}", m_document->file, m_line);
}

Error YamlNode::error(std::string_view message, std::string remedy) const {
    return Error(fmt::format("{}: {}", where(), message), std::move(remedy));
}

} // namespace mirror::util
