#include "index.hpp"

#include "arguments.hpp"
#include "regex.hpp"

namespace mirror::scan::cmake {
namespace {

/// Stands for the top of the tree in the paths that CMake's variables hold.
constexpr std::string_view k_top = "/source/";

std::optional<std::string> literal_setting(const std::vector<Argument>& arguments) {
    const bool has_one_value = arguments.size() == 2 || (arguments.size() > 2 && arguments[2].is("CACHE"));
    return has_one_value && !arguments[1].text.empty() ? only_text(expand(arguments[1], {})) : std::nullopt;
}

/// In a template, configure_file takes @NAME@ for ${NAME}.
std::string configured(std::string_view path, const std::string& text) {
    return path.ends_with(".in") ? regex_replace("@(\\w+)@", "${\\1}", text).value_or(text) : text;
}

void add_compared(std::set<std::string>& names, const std::vector<Argument>& test) {
    for (std::size_t i = 1; i < test.size(); ++i) {
        if (test[i].is("STREQUAL") || test[i].is("EQUAL") || test[i].is("MATCHES")) {
            std::string_view name = test[i - 1].text;
            util::consume_prefix(name, "${");
            util::consume_suffix(name, "}");
            names.emplace(name);
        }
    }
}

} // namespace

bool is_definition(const Command& command) {
    return (command.name == "function" || command.name == "macro") && !command.arguments.empty();
}

Value absolute(std::string_view path) {
    return text_value(join_paths(k_top, path));
}

Index::Index(Scanning& scanning, const util::Strings& paths) : m_scanning(scanning) {
    for (const auto& path : paths) {
        scanning.attempt(path, [&] { files[path] = parse(configured(path, scanning.text_of(path))); });
        collect(files[path], path);
    }
    for (const auto& [name, values] : m_settings) {
        // A name such as VERSION means something else in each file.
        const bool is_specific = name.find_first_of("_-") != std::string::npos && !name.starts_with("CMAKE_");
        if (is_specific && values.size() == 1 && *values.begin()) {
            constants.set(name, text_value(**values.begin()));
        }
    }
}

void Index::collect(const Commands& commands, const std::string& path) {
    for (const auto& command : commands) {
        const auto& arguments = command.arguments;
        if (is_definition(command)) {
            definitions.emplace(util::to_lower(arguments[0].text), Definition{&command, path});
        } else if (command.name == "set" && !arguments.empty()) {
            m_settings[arguments[0].text].insert(literal_setting(arguments));
        } else if (command.name == "if") {
            add_compared(selectors, arguments);
        }
        collect(command.body, path);
        collect(command.otherwise, path);
    }
}

std::optional<std::string> Index::locate(const std::string& written, const std::string& folder,
                                         const std::string& from) const {
    const auto whole = starts_with_hole(written) ? written : join_paths(folder, written);
    if (std::string_view rest = whole; starts_with_hole(whole)) {
        rest = util::cut(rest, "/").after;
        while (util::consume_prefix(rest, "../")) {
        }
        return is_known(rest) ? m_scanning.nearest(std::string(rest), from) : std::nullopt;
    }
    const auto path = whole.starts_with(k_top) ? whole.substr(k_top.size()) : "";
    return m_scanning.tree.paths.contains(path) ? std::optional(path) : std::nullopt;
}

} // namespace mirror::scan::cmake
