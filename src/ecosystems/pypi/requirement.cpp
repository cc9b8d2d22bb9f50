#include "mirror/ecosystems/pypi/requirement.hpp"

#include "mirror/util/url.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace mirror::ecosystems::pypi {
namespace {

util::Strings split_extras(std::string_view list) {
    auto extras = util::words(util::replace_all(list, ",", " "));
    std::ranges::transform(extras, extras.begin(), normalize_project);
    return extras;
}

/// Pip takes these for a URL or a path, and anything else for a name.
bool is_location(std::string_view text) {
    const auto head = text.substr(0, text.find_first_of(" <>=!~;@[("));
    return head.starts_with('.') || head.find_first_of("/\\:") != std::string_view::npos ||
           std::ranges::any_of(std::array{".whl", ".tar.gz", ".zip"},
                               [&](const char* extension) { return head.ends_with(extension); });
}

/// A URL may hold a semicolon, so its marker must follow a space.
util::Halves split_marker(std::string_view text) {
    if (!util::contains(util::cut(text, ";").before, "://")) {
        return util::cut(text, ";");
    }
    return util::cut(text, util::contains(text, " ;") ? " ;" : "; ");
}

void read_location(std::string_view text, Requirement& requirement) {
    if (const auto extras = util::cut(text, "["); extras.found && text.ends_with(']')) {
        requirement.extras = split_extras(util::cut(extras.after, "]").before);
        text = extras.before;
    }
    const auto egg = util::cut(util::cut(text, "#").after, "egg=").after;
    requirement.project = normalize_project(egg.substr(0, egg.find_first_of("&=")));
    requirement.location = text;
}

RequirementsLine to_line(int number, std::string_view statement) {
    if (!statement.starts_with('-')) {
        return {number, {}, std::string(statement)};
    }
    static const std::map<std::string_view, std::string> k_short_options = {{"-r", "--requirement"},
                                                                            {"-c", "--constraint"},
                                                                            {"-e", "--editable"},
                                                                            {"-i", "--index-url"},
                                                                            {"-f", "--find-links"}};
    const auto option = statement.substr(0, statement.starts_with("--") ? statement.find_first_of("= ") : 2);
    auto value = util::trim(statement.substr(option.size()));
    util::consume_prefix(value, "=");
    if (value.starts_with('"') || value.starts_with('\'')) {
        value = util::cut(value.substr(1), value.substr(0, 1)).before;
    }
    return {number, k_short_options.contains(option) ? k_short_options.at(option) : std::string(option),
            std::string(value)};
}

} // namespace

std::optional<Requirement> Requirement::parse(std::string_view text) {
    Requirement requirement;
    const auto options = util::cut(text, " --");
    const auto words = util::words(util::replace_all(options.after, "hash=", "hash "));
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i - 1] == "--hash" || (i == 1 && words[0] == "hash")) {
            requirement.hashes.push_back(words[i]);
        }
    }
    const auto halves = split_marker(options.before);
    requirement.marker = util::trim(halves.after);
    auto rest = util::trim(halves.before);
    if (is_location(rest)) {
        read_location(rest, requirement);
        return requirement;
    }
    const auto name = rest.substr(0, rest.find_first_of(" <>=!~@[("));
    if (!util::is_word(name, "-_.") || !util::is_alnum(name[0])) {
        return std::nullopt;
    }
    requirement.project = normalize_project(name);
    rest = util::trim(rest.substr(name.size()));
    if (util::consume_prefix(rest, "[")) {
        const auto extras = util::cut(rest, "]");
        requirement.extras = split_extras(extras.before);
        rest = util::trim(extras.after);
    }
    if (util::consume_prefix(rest, "@")) {
        requirement.location = util::trim(rest);
        return requirement;
    }
    std::ranges::copy_if(rest, std::back_inserter(requirement.specifiers),
                         [](char c) { return c != ' ' && c != '(' && c != ')'; });
    const auto& specifiers = requirement.specifiers;
    const bool is_valid = specifiers.empty() || (specifiers.find_first_of("<>=!~") == 0 &&
                                                 util::is_word(specifiers, "<>=!~,.*+-_"));
    const auto is_extra = [](const std::string& extra) { return util::is_word(extra, "-"); };
    return is_valid && std::ranges::all_of(requirement.extras, is_extra) ? std::optional(requirement)
                                                                         : std::nullopt;
}

std::optional<std::string> Requirement::pinned_version() const {
    std::string_view version = specifiers;
    return util::consume_prefix(version, "==") && util::is_word(version, "-_.+!")
               ? std::optional(std::string(version))
               : std::nullopt;
}

std::string Requirement::str() const {
    return project + (extras.empty() ? "" : fmt::format("[{}]", util::join(extras, ","))) + specifiers;
}

std::vector<RequirementsLine> parse_requirements_file(std::string_view text) {
    std::vector<RequirementsLine> lines;
    std::string statement;
    int first = 0;
    const auto whole = util::replace_all(util::replace_all(text, "\t", " "), "\u00a0", " ") + '\n';
    for (int number = 0; auto line : util::split(whole, '\n')) {
        ++number;
        first = statement.empty() ? number : first;
        util::consume_prefix(line, "\ufeff"); // Of a file that was appended.
        const auto bare = line.substr(0, line.find_last_not_of(' ') + 1);
        if (!util::trim(line).starts_with('#') && bare.ends_with('\\')) {
            statement += bare.substr(0, bare.size() - 1);
            continue;
        }
        const auto spaced = ' ' + std::exchange(statement, {}).append(line);
        if (const auto code = util::trim(util::cut(spaced, " #").before); !code.empty()) {
            lines.push_back(to_line(first, code));
        }
    }
    return lines;
}

Location Location::parse(std::string_view text) {
    auto [url, fragment, has_fragment] = util::cut(text, "#");
    Location location;
    location.is_git = util::consume_prefix(url, "git+");
    const auto at =
        location.is_git ? url.find('@', url.find('/', url.find("://") + 3)) : std::string_view::npos;
    location.url = url.substr(0, at);
    location.ref = at == std::string_view::npos ? "" : util::percent_decode(url.substr(at + 1));
    for (const auto parameter : util::split(fragment, '&')) {
        const auto setting = util::cut(parameter, "=");
        if (setting.before == "subdirectory") {
            location.subdirectory = util::percent_decode(setting.after);
        } else if (util::digest_length(setting.before) != 0) {
            location.pins.emplace(setting.before, util::to_lower(setting.after));
        }
    }
    return location;
}

} // namespace mirror::ecosystems::pypi
