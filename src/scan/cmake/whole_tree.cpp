#include "reader.hpp"

// Reads every CMake file of a tree, whatever the platform and the options.

namespace mirror::scan {
namespace cmake {
namespace {

std::optional<std::string> literal_setting(const std::vector<Argument>& arguments) {
    const bool has_one_value = arguments.size() == 2 || (arguments.size() > 2 && arguments[2].is("CACHE"));
    return has_one_value && !arguments[1].text.empty() ? only_text(expand(arguments[1], {})) : std::nullopt;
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

/// What is known about a tree's CMake files before any of them is followed.
class Index {
public:
    Index(Context& context, const util::Strings& paths) {
        for (const auto& path : paths) {
            context.try_reading(path, [&] {
                collect(commands_of(context.sources, path), path);
                files.insert(path);
            });
        }
        for (const auto& [name, values] : m_settings) {
            // A name such as VERSION means something else in each file.
            const bool is_specific =
                name.find_first_of("_-") != std::string::npos && !name.starts_with("CMAKE_");
            if (is_specific && values.size() == 1 && *values.begin()) {
                constants.set(name, text_value(**values.begin()));
            }
        }
    }

    /// Those that could be read.
    std::set<std::string> files;
    std::map<std::string, std::vector<Definition>> definitions;
    /// Variables that have one value in the whole tree, for files whose includer is not known.
    Scope constants;
    /// Variables that an `if` compares with something, and that therefore choose between arms.
    std::set<std::string> selectors;

private:
    void collect(const Commands& commands, const std::string& path) {
        for (const auto& command : commands) {
            const auto& arguments = command.arguments;
            if (is_definition(command)) {
                definitions.emplace(util::to_lower(arguments[0].text),
                                    std::vector<Definition>{{&command, path}});
            } else if (command.name == "set" && !arguments.empty()) {
                m_settings[arguments[0].text].insert(literal_setting(arguments));
            } else if (command.name == "if") {
                add_compared(selectors, arguments);
            }
            collect(command.body, path);
            collect(command.otherwise, path);
        }
    }

    /// Every value that each variable is set to, with nullopt for one that is not a literal.
    std::map<std::string, std::set<std::optional<std::string>>> m_settings;
};

class TreeReader : public Reader {
public:
    TreeReader(Context& context, const util::Strings& paths) : Reader(context), m_index(context, paths) {
        m_definitions = m_index.definitions;
    }

    void read_if_unreached(const std::string& path) {
        if (m_reached.contains(path) || !m_index.files.contains(path)) {
            return;
        }
        const bool is_project = path == "CMakeLists.txt";
        Scope scope(is_project ? nullptr : &m_index.constants, {});
        for (const auto* name : {"CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR"}) {
            scope.set(name, path.ends_with("CMakeLists.txt") ? absolute(folder_of(path)) : hole_value(name));
        }
        m_context.try_reading(path, [&] { run_file(path, scope); });
    }

    Condition ask(const std::string& keyword, const std::string& operand, Scope& /*scope*/) override {
        return Condition::opaque(keyword + operand);
    }

private:
    std::optional<Flow> run_own(const Command& command, Frame& frame) override {
        auto& scope = frame.scope;
        const Site site = {frame.path, command.line};
        const bool is_own = command.name == "fetchcontent_declare" || command.name == "externalproject_add" ||
                            (command.name == "set" && command.has("CACHE"));
        const auto name = is_own && !command.arguments.empty()
                              ? only_text(expand(command.arguments[0], scope))
                              : std::nullopt;
        if (!name) {
            return std::nullopt;
        }
        if (command.name == "set") {
            set_default(command, *name, scope);
            frame.named.note(site, *name, scope);
            return Flow::normal;
        }
        // The first declaration counts, so what a file makes of its URL when it is included again does not.
        const auto declared = state_name(site.str(), *name);
        return scope.branch(lacks(scope, declared), [&] {
            scope.set(declared, text_value("declared"));
            run_call(command, site, scope);
            return Flow::normal;
        });
    }

    /// The user can override a cached default, so one that an `if` compares may have any value.
    void set_default(const Command& command, const std::string& name, Scope& scope) const {
        follow_assignment(command, scope);
        if (!command.has("FORCE") && !command.has("INTERNAL") && m_index.selectors.contains(name) &&
            only_text(scope.get(name))) {
            scope.set(name,
                      choose(Condition::opaque("default of " + name), scope.get(name), hole_value(name)));
        }
    }

    void run_file(const std::string& path, Scope& scope) override {
        if (!m_index.files.contains(path) || util::has(m_open, path)) {
            return;
        }
        m_reached.insert(path);
        Reader::run_file(path, scope);
        const ScopedPush opened(m_open, path);
        const Binding place(scope, {{"CMAKE_CURRENT_LIST_DIR", absolute(folder_of(path))}});
        run_uncalled(commands_of(m_context.sources, path), path, scope);
    }

    void run_include(const std::string& written, const Site& site, Scope& scope) override {
        for_each_text(scope.get("CMAKE_CURRENT_SOURCE_DIR"), scope, [&](const std::string& folder) {
            if (const auto file = util::is_word(written, "_-/")
                                      ? m_context.sources.nearest(written + ".cmake", site.path)
                                      : locate(written, folder, site.path)) {
                run_file(*file, scope);
            }
        });
    }

    void run_subdirectory(const std::string& written, const Site& site, Scope& scope) override {
        for_each_text(scope.get("CMAKE_CURRENT_SOURCE_DIR"), scope, [&](const std::string& folder) {
            if (const auto file = locate(written + "/CMakeLists.txt", folder, site.path);
                file && !m_reached.contains(*file)) {
                Scope inner(&scope, scope);
                inner.set("CMAKE_CURRENT_SOURCE_DIR", absolute(folder_of(*file)));
                run_file(*file, inner);
                scope.take_from(inner);
            }
        });
    }

    /// A function may be called in a way that cannot be followed, so each is also read without a caller.
    void run_uncalled(const Commands& commands, const std::string& path, const Scope& scope) {
        for (const auto& command : commands) {
            if (command.name == "if") {
                run_uncalled(command.body, path, scope);
                run_uncalled(command.otherwise, path, scope);
            } else if (is_definition(command) &&
                       !is_download_command(util::to_lower(command.arguments[0].text)) &&
                       m_read_alone.insert(&command).second) {
                Scope inner(&scope, {});
                const Binding binding(inner, unknown_parameters(command));
                run_body(command.body, path, inner);
            }
        }
    }

    Index m_index;
    std::set<std::string> m_reached;
    std::set<const Command*> m_read_alone;
};

} // namespace
} // namespace cmake

void read_cmake(Context& context, util::Strings paths) {
    std::ranges::stable_sort(paths, {}, [](const std::string& path) {
        return std::pair(!path.ends_with("CMakeLists.txt"), std::ranges::count(path, '/'));
    });
    cmake::TreeReader reader(context, paths);
    for (const auto& path : paths) {
        reader.read_if_unreached(path);
    }
}

} // namespace mirror::scan
