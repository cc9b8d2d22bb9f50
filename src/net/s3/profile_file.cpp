#include "mirror/net/s3/profile_file.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

/// A comment begins a line, or follows a space. A secret may hold either sign.
std::string_view without_comment(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
        if ((line[at] == '#' || line[at] == ';') &&
            (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) {
            return line.substr(0, at);
        }
    }
    return line;
}

std::string unquoted(std::string_view text) {
    text = util::trim(text);
    const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
    return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

std::string section_name(std::string_view inside) {
    inside = util::trim(inside);
    const auto space = inside.find_first_of(" \t");
    if (const auto kind = inside.substr(0, space);
        space != std::string_view::npos && (kind == "profile" || kind == "services")) {
        return fmt::format("{} {}", kind, unquoted(inside.substr(space)));
    }
    return unquoted(inside);
}

[[noreturn]] void reject_line(const std::string& place, std::string_view problem) {
    throw util::Error(
        fmt::format("{}: {}", place, problem),
        "Correct that line. The file has [SECTION] lines, each followed by NAME = VALUE lines.");
}

} // namespace

std::map<std::string, Section> parse_profile_file(std::string_view bytes, const std::string& file) {
    std::map<std::string, Section> sections;
    Section* section = nullptr;
    // The last setting that is not nested, which owns the lines that are indented further.
    std::string outer;
    std::size_t outer_indent = 0;
    std::size_t number = 0;
    const auto text = util::decode_text(bytes);
    for (const auto whole_line : util::split(text, '\n')) {
        const auto place = fmt::format("{}:{}", file, ++number);
        const auto line = util::trim(without_comment(whole_line));
        if (line.empty()) {
            continue;
        }
        if (line.starts_with('[')) {
            const auto header = util::cut(line.substr(1), "]");
            if (!header.found) {
                reject_line(place, "the section's name has no closing bracket");
            }
            section = &sections[section_name(header.before)];
            outer.clear();
            continue;
        }
        const auto indent = whole_line.find_first_not_of(" \t");
        const bool is_indented = !outer.empty() && indent > outer_indent;
        const auto sign = line.find_first_of("=:");
        const auto name = util::to_lower(util::trim(line.substr(0, sign)));
        if (sign == std::string_view::npos || name.empty() || !util::is_word(name, "_-.")) {
            // Other programs' settings may run over several lines, but a key that does has been cut.
            if (is_indented && !outer.starts_with("aws_")) {
                continue;
            }
            reject_line(place, "the line is neither a section nor a setting");
        }
        if (section == nullptr) {
            reject_line(place, "the setting comes before any section, such as [default]");
        }
        const Setting setting = {unquoted(line.substr(sign + 1)), place};
        if (is_indented && section->at(outer).value.empty()) {
            (*section)[fmt::format("{}.{}", outer, name)] = setting;
        } else {
            (*section)[name] = setting;
            outer = name;
            outer_indent = indent;
        }
    }
    return sections;
}

} // namespace mirror::s3
