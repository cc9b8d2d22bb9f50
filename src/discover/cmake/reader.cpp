#include "reader.hpp"

#include "arguments.hpp"
#include "assignments.hpp"
#include "downloads.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::discover {
namespace cmake {
namespace {

/// Stands for the top of the tree in the paths that CMake's variables hold.
constexpr std::string_view k_top = "/source/";
constexpr std::size_t k_most_rounds = 1000;

struct Definition {
    const Command* command;
    std::string path;
};

/// Gives variables other values for as long as it lives.
class Binding : util::Immovable {
public:
    Binding(Scope& scope, const Scope::Variables& variables) : m_scope(scope) {
        for (const auto& [name, value] : variables) {
            m_old[name] = scope.get(name);
            scope.set(name, value);
        }
    }

    ~Binding() {
        for (auto& [name, value] : m_old) {
            m_scope.set(name, std::move(value));
        }
    }

private:
    Scope& m_scope;
    Scope::Variables m_old;
};

Value absolute(std::string_view path) {
    return text_value(join_paths(k_top, path));
}

void copy_outer_variables(const Scope& inner, Scope& outer) {
    for (const auto& [name, value] : inner.own()) {
        if (name.starts_with(Scope::k_outer)) {
            outer.set(name.substr(1), value);
        }
    }
}

/// What the words after a `foreach` variable count through.
util::Strings rounds_of(util::Strings words, const Scope& scope) {
    const auto mode = words.empty() ? "" : words[0];
    if (mode != "RANGE" && mode != "IN") {
        return words;
    }
    util::Strings rounds;
    if (mode == "RANGE") {
        const auto first = words.size() == 3 ? util::parse_number(words[1]) : 0;
        const auto last = words.size() <= 3 ? util::parse_number(words.back()) : std::nullopt;
        for (auto i = first.value_or(0); first && last && i <= *last && rounds.size() < k_most_rounds; ++i) {
            rounds.push_back(std::to_string(i));
        }
        return rounds.empty() ? util::Strings{hole("a number")} : rounds;
    }
    bool are_lists = true;
    for (const auto& word : util::Strings(words.begin() + 1, words.end())) {
        if (word == "LISTS" || word == "ITEMS") {
            are_lists = word == "LISTS";
            continue;
        }
        const auto list = scope.get(word);
        const auto elements = elements_of(!are_lists         ? word
                                          : list.size() == 1 ? list[0].datum.text
                                                             : hole(word));
        rounds.insert(rounds.end(), elements.begin(), elements.end());
    }
    return rounds;
}

class Reader {
public:
    Reader(Scanning& scanning, const util::Strings& paths) : m_scanning(scanning) {
        std::map<std::string, std::set<std::optional<std::string>>> settings;
        for (const auto& path : paths) {
            scanning.attempt(path, [&] { m_files[path] = parse(scanning.text_of(path)); });
            collect(m_files[path], path, settings);
        }
        for (const auto& [name, values] : settings) {
            // A name such as VERSION means something else in each file.
            const bool is_specific =
                name.find_first_of("_-") != std::string::npos && !name.starts_with("CMAKE_");
            if (is_specific && values.size() == 1 && *values.begin()) {
                m_constants.set(name, text_value(**values.begin()));
            }
        }
    }

    void read_if_unreached(const std::string& path) {
        if (m_reached.contains(path)) {
            return;
        }
        const bool is_project = path == "CMakeLists.txt";
        Scope scope(is_project ? nullptr : &m_constants, {});
        for (const auto* name : {"CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR"}) {
            scope.set(name,
                      path.ends_with("CMakeLists.txt") ? absolute(folder_of(path)) : text_value(hole(name)));
        }
        m_scanning.attempt(path, [&] { run_file(path, scope); });
    }

private:
    /// Notes every definition, and every value that each variable is set to, with nothing for one that
    /// varies.
    void collect(const Commands& commands, const std::string& path,
                 std::map<std::string, std::set<std::optional<std::string>>>& settings) {
        for (const auto& command : commands) {
            const auto& arguments = command.arguments;
            if ((command.name == "function" || command.name == "macro") && !arguments.empty()) {
                m_definitions.emplace(util::to_lower(arguments[0].text), Definition{&command, path});
            } else if (command.name == "set" && !arguments.empty()) {
                const bool is_plain =
                    (arguments.size() == 2 || (arguments.size() > 2 && arguments[2].is("CACHE"))) &&
                    !arguments[1].text.empty();
                settings[arguments[0].text].insert(is_plain ? only_text(expand(arguments[1], {}))
                                                            : std::nullopt);
            }
            collect(command.body, path, settings);
            collect(command.otherwise, path, settings);
        }
    }

    void run_file(const std::string& path, Scope& scope) {
        if (util::has(m_open, path)) {
            return;
        }
        m_reached.insert(path);
        const Opened opened(m_open, path);
        const Binding place(scope, {{"CMAKE_CURRENT_LIST_DIR", absolute(folder_of(path))},
                                    {"CMAKE_CURRENT_LIST_FILE", absolute(path)}});
        scope.enclose([&] { return run(m_files.at(path), path, scope); });
        run_uncalled(m_files.at(path), path, scope);
    }

    /// A function may be called in a way that cannot be followed, so each is also read without a caller.
    void run_uncalled(const Commands& commands, const std::string& path, const Scope& scope) {
        for (const auto& command : commands) {
            if (command.name == "if") {
                run_uncalled(command.body, path, scope);
                run_uncalled(command.otherwise, path, scope);
            } else if ((command.name == "function" || command.name == "macro") &&
                       !command.arguments.empty() &&
                       !is_download_command(util::to_lower(command.arguments[0].text)) &&
                       m_read_alone.insert(&command).second) {
                Scope inner(&scope, {});
                for (const auto* name : {"ARGV", "ARGN", "ARGV0", "ARGV1", "ARGV2"}) {
                    inner.set(name, text_value(parameter_hole(name)));
                }
                for (std::size_t i = 1; i < command.arguments.size(); ++i) {
                    inner.set(command.arguments[i].text,
                              text_value(parameter_hole(command.arguments[i].text)));
                }
                run(command.body, path, inner);
            }
        }
    }

    Flow run(const Commands& commands, const std::string& path, Scope& scope) {
        for (const auto& command : commands) {
            const Nesting nesting(m_scanning.depth, command.line);
            m_scanning.step(command.line);
            if (const auto flow = run(command, path, scope); flow != Flow::on) {
                return flow;
            }
        }
        return Flow::on;
    }

    Flow run(const Command& command, const std::string& path, Scope& scope) {
        const auto& name = command.name;
        const auto body = [&] { return run(command.body, path, scope); };
        if (name == "if") {
            return scope.branch(condition_of(command, scope), body,
                                [&] { return run(command.otherwise, path, scope); });
        }
        if (name == "while") {
            return scope.branch(Condition::opaque(Site{path, command.line}.str()),
                                [&] { return loop(scope, 1, [&](std::size_t) { return body(); }); });
        }
        if (name == "return" || name == "break" || name == "continue") {
            return name == "return" ? Flow::leave : name == "break" ? Flow::leave_loop : Flow::next_round;
        }
        if (command.arguments.empty() && !m_definitions.contains(name)) {
            return Flow::on;
        }
        if (name == "foreach") {
            run_foreach(command, scope, body);
        } else if (name == "function" || name == "macro") {
            m_definitions.insert_or_assign(util::to_lower(command.arguments[0].text),
                                           Definition{&command, path});
        } else if (name == "include" || name == "add_subdirectory") {
            run_other_file(command, path, scope);
        } else if (name == "project") {
            assign_for_each(command, scope, {scope.get("CMAKE_CURRENT_SOURCE_DIR")}, describe_project);
        } else if (name == "file" && !command.arguments[0].is("DOWNLOAD")) {
            assign_for_each(command, scope, {scope.get("CMAKE_CURRENT_SOURCE_DIR")},
                            [&](const auto& words) { return read_data(words, path); });
        } else if (!follow_assignment(command, scope) && name != "message") {
            run_call(command, path, scope);
        }
        return Flow::on;
    }

    static void run_foreach(const Command& command, Scope& scope, const Scope::Block& body) {
        constexpr std::size_t k_most_ways = 8;
        auto ways = expand_all(command.arguments, scope);
        if (ways.size() > k_most_ways) {
            ways = {{{}, {command.arguments[0].text, hole(command.arguments[0].text)}}};
        }
        for (const auto& way : ways) {
            if (way.words.empty()) {
                continue;
            }
            scope.branch(Condition::of(way.guard), [&] {
                const auto rounds = rounds_of({way.words.begin() + 1, way.words.end()}, scope);
                loop(scope, std::min(rounds.size(), k_most_rounds), [&](std::size_t i) {
                    scope.set(way.words[0], text_value(rounds[i]));
                    return body();
                });
                return Flow::on;
            });
        }
    }

    /// The words end with the current source folder.
    static Assignments describe_project(const util::Strings& words) {
        Assignments assignments = {{"PROJECT_NAME", words[0]}};
        const auto version = std::find(words.begin(), words.end() - 1, "VERSION");
        for (const auto& prefix : {std::string("PROJECT"), words[0]}) {
            assignments[prefix + "_SOURCE_DIR"] = words.back();
            assignments[prefix + "_VERSION"] =
                version < words.end() - 1 ? version[1] : hole(prefix + "_VERSION");
        }
        return assignments;
    }

    /// For file(READ) and file(STRINGS), which is how lists of versions are kept. The words end as above.
    Assignments read_data(const util::Strings& words, const std::string& path) const {
        if (words.size() < 4) {
            return {};
        }
        if (words[0].starts_with("GLOB") || words[0] == "RELATIVE_PATH") {
            return {{words[1], hole(words[1])}};
        }
        if (words[0] != "READ" && words[0] != "STRINGS" &&
            util::digest_length(util::to_lower(words[0])) == 0) {
            return {};
        }
        const auto file = words.size() == 4 ? locate(words[1], words.back(), path) : std::nullopt;
        if (!file || (words[0] != "READ" && words[0] != "STRINGS")) {
            return {{words[2], hole(words[2])}};
        }
        const auto text = m_scanning.text_of(*file);
        return {{words[2], words[0] == "READ" ? text : util::replace_all(util::trim(text), "\n", ";")}};
    }

    /// The file that a path means in `folder`. One that starts in an unknown folder is known by its ending.
    std::optional<std::string> locate(const std::string& written, const std::string& folder,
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

    void run_other_file(const Command& command, const std::string& path, Scope& scope) {
        const bool is_folder = command.name == "add_subdirectory";
        for (const auto& way :
             combinations({expand(command.arguments[0], scope), scope.get("CMAKE_CURRENT_SOURCE_DIR")})) {
            const auto& written = way.data[0].text;
            const bool is_module = !is_folder && util::is_word(written, "_-/");
            const auto file =
                is_module ? m_scanning.nearest(written + ".cmake", path)
                          : locate(is_folder ? written + "/CMakeLists.txt" : written, way.data[1].text, path);
            if (!file || !m_files.contains(*file) || (is_folder && m_reached.contains(*file))) {
                continue;
            }
            scope.branch(Condition::of(way.guard), [&] {
                if (is_folder) {
                    Scope inner(&scope, scope);
                    inner.set("CMAKE_CURRENT_SOURCE_DIR", absolute(folder_of(*file)));
                    run_file(*file, inner);
                    copy_outer_variables(inner, scope);
                } else {
                    run_file(*file, scope);
                }
                return Flow::on;
            });
        }
    }

    void run_call(const Command& command, const std::string& path, Scope& scope) {
        auto& findings = m_scanning.findings;
        const Site site = {path, command.line};
        const bool is_defined = m_definitions.contains(command.name) && !is_download_command(command.name) &&
                                !util::has(m_open, command.name);
        const bool may_download =
            is_download_command(command.name) ||
            std::any_of(command.arguments.begin(), command.arguments.end(), [](const auto& one) {
                return one.is("URL") || one.is("DOWNLOAD") || one.text.ends_with("_REPOSITORY") ||
                       one.text.ends_with("COMMAND");
            });
        const auto ways =
            is_defined || may_download ? expand_all(command.arguments, scope) : std::vector<Words>();
        const auto found_before = findings.resolved().size();
        if (is_defined) {
            const bool passes_url = std::any_of(ways.begin(), ways.end(), [](const auto& way) {
                return util::contains(util::join(way.words, " "), "://");
            });
            const Findings::Attribution attribution(findings, site, passes_url);
            const Opened opened(m_open, command.name);
            call(Definition(m_definitions.at(command.name)), ways, scope);
        }
        // A definition knows better than the keywords what is done with them, if it could be followed.
        if (may_download && findings.resolved().size() == found_before) {
            for (const auto& way : ways) {
                add_downloads(findings, site, command.name, way.words);
            }
        }
    }

    void call(const Definition& definition, const std::vector<Words>& ways, Scope& scope) {
        const auto& parameters = definition.command->arguments;
        Scope::Variables variables;
        for (const auto& way : ways) {
            const auto& words = way.words;
            const auto bind = [&](const std::string& name, const std::string& text) {
                add_under(variables[name], text_value(text), way.guard);
            };
            const auto word = [&](std::size_t i) { return i < words.size() ? words[i] : ""; };
            for (std::size_t i = 1; i < parameters.size(); ++i) {
                bind(parameters[i].text, word(i - 1));
            }
            constexpr std::size_t k_numbered = 6;
            for (std::size_t i = 0; i < k_numbered; ++i) {
                bind(fmt::format("ARGV{}", i), word(i));
            }
            const auto named = static_cast<std::ptrdiff_t>(std::min(parameters.size() - 1, words.size()));
            bind("ARGC", std::to_string(words.size()));
            bind("ARGV", util::join(words, ";"));
            bind("ARGN", util::join({words.begin() + named, words.end()}, ";"));
        }
        variables["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = absolute(folder_of(definition.path));

        // A macro works in its caller's scope.
        Scope inner(&scope, scope);
        auto& used = definition.command->name == "macro" ? scope : inner;
        const Binding binding(used, variables);
        used.enclose([&] { return run(definition.command->body, definition.path, used); });
        copy_outer_variables(inner, scope);
    }

    Scanning& m_scanning;
    std::map<std::string, Commands> m_files;
    std::map<std::string, Definition> m_definitions;
    /// Variables that have one value in the whole tree, for files whose includer is not known.
    Scope m_constants;
    std::set<std::string> m_reached;
    std::set<const Command*> m_read_alone;
    /// The files and functions that are being followed.
    util::Strings m_open;
};

} // namespace
} // namespace cmake

void read_cmake(Scanning& scanning, util::Strings paths) {
    const auto rank = [](const std::string& path) {
        return std::pair(!path.ends_with("CMakeLists.txt"), std::count(path.begin(), path.end(), '/'));
    };
    std::stable_sort(paths.begin(), paths.end(),
                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    cmake::Reader reader(scanning, paths);
    for (const auto& path : paths) {
        reader.read_if_unreached(path);
    }
}

} // namespace mirror::discover
