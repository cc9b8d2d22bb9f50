#include "stanzas.hpp"

namespace mirror::ecosystems::apt {

std::vector<Stanza> parse_stanzas(std::string_view text) {
    std::vector<Stanza> stanzas(1);
    std::string key;
    for (const auto line : util::split(text, '\n')) {
        if (util::trim(line).empty()) {
            stanzas.emplace_back();
        } else if (line.find_first_of(" \t") == 0) {
            stanzas.back()[key] += '\n' + std::string(util::trim(line) == "." ? "" : util::trim(line));
        } else if (!line.starts_with('#')) {
            const auto field = util::cut(line, ":");
            key = util::to_lower(field.before);
            stanzas.back()[key] = util::trim(field.after);
        }
    }
    return stanzas;
}

} // namespace mirror::ecosystems::apt
