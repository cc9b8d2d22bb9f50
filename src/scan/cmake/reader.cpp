#include "commands.hpp"
#include "names.hpp"

#include <utility>

namespace mirror::scan {
namespace cmake {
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

bool is_definition(const Command& command) {
    return (command.name == "function" || command.name == "macro") && !command.arguments.empty();
}

/// A path of the tree as CMake's variables hold it.
Value absolute(std::string_view path) {
    return text_value(join_paths(k_top, path));
}

/// A function or a macro.
struct Definition {
    const Command* command;
    std::string path;
};

/// What is known about a tree's CMake files before any of them is followed.
class Index {
public:
    Index(Context& context, const util::Strings& paths) : m_context(context) {
        for (const auto& path : paths) {
            context.try_reading(path, [&] { files[path] = parse(configured(path, context.text_of(path))); });
            collect(files[path], path);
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

    /// The file that a path means in `folder`. A path that starts with a hole is looked up by its ending.
    std::optional<std::string> locate(const std::string& written, const std::string& folder,
                                      const std::string& from) const {
        const auto whole = starts_with_hole(written) ? written : join_paths(folder, written);
        if (std::string_view rest = whole; starts_with_hole(whole)) {
            rest = util::cut(rest, "/").after;
            while (util::consume_prefix(rest, "../")) {
            }
            return is_known(rest) ? m_context.nearest(std::string(rest), from) : std::nullopt;
        }
        const auto path = whole.starts_with(k_top) ? whole.substr(k_top.size()) : "";
        return m_context.tree.paths.contains(path) ? std::optional(path) : std::nullopt;
    }

    std::map<std::string, Commands> files;
    std::map<std::string, Definition> definitions;
    /// Variables that have one value in the whole tree, for files whose includer is not known.
    Scope constants;
    /// Variables that an `if` compares with something, and that therefore choose between arms.
    std::set<std::string> selectors;

private:
    void collect(const Commands& commands, const std::string& path) {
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

    const Context& m_context;
    /// Every value that each variable is set to, with nullopt for one that is not a literal.
    std::map<std::string, std::set<std::optional<std::string>>> m_settings;
};

/// The file or the function that is being read.
struct Frame {
    const std::string& path;
    Scope& scope;
    NamedValues named{};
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

void copy_outer_variables(const Scope& inner, Scope& outer) {
    for (const auto& [name, value] : inner.own()) {
        if (name.starts_with(Scope::k_outer)) {
            outer.set(name.substr(1), value);
        }
    }
}

class Reader {
public:
    Reader(Context& context, const util::Strings& paths) : m_context(context), m_index(context, paths) {}

    void read_if_unreached(const std::string& path) {
        if (m_reached.contains(path)) {
            return;
        }
        const bool is_project = path == "CMakeLists.txt";
        Scope scope(is_project ? nullptr : &m_index.constants, {});
        for (const auto* name : {"CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR"}) {
            scope.set(name, path.ends_with("CMakeLists.txt") ? absolute(folder_of(path)) : hole_value(name));
        }
        m_context.try_reading(path, [&] { run_file(path, scope); });
    }

private:
    void run_body(const Commands& commands, const std::string& path, Scope& scope) {
        Frame frame = {path, scope};
        scope.enclose([&] { return run(commands, frame); });
        frame.named.add_pairs(m_context.findings);
    }

    void run_file(const std::string& path, Scope& scope) {
        if (util::has(m_open, path)) {
            return;
        }
        m_reached.insert(path);
        const ScopedPush opened(m_open, path);
        const Binding place(scope, {{"CMAKE_CURRENT_LIST_DIR", absolute(folder_of(path))},
                                    {"CMAKE_CURRENT_LIST_FILE", absolute(path)}});
        run_body(m_index.files.at(path), path, scope);
        run_uncalled(m_index.files.at(path), path, scope);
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

    Flow run(const Commands& commands, Frame& frame) {
        return m_context.run_sequence(commands, [&](const Command& one) { return run_one(one, frame); });
    }

    Flow run_one(const Command& command, Frame& frame) {
        auto& scope = frame.scope;
        const auto& name = command.name;
        const Site site = {frame.path, command.line};
        const auto body = [&] { return run(command.body, frame); };
        if (name == "if") {
            return scope.branch(condition_of(command, scope), body,
                                [&] { return run(command.otherwise, frame); });
        }
        if (name == "while") {
            return scope.branch(Condition::opaque(site.str()),
                                [&] { return loop(scope, 1, [&](std::size_t) { return body(); }); });
        }
        if (const auto flow = flow_after(name); flow != Flow::normal) {
            return flow;
        }
        if (command.arguments.empty()) { // It means something only if the tree defines it.
            run_call(command, site, scope);
            return Flow::normal;
        }
        if (name == k_unclosed_command) {
            m_context.findings.add_problem(site, std::string(k_unclosed));
        } else if (name == "foreach") {
            run_foreach(command, scope, body);
        } else if (is_definition(command)) {
            m_definitions.insert_or_assign(util::to_lower(command.arguments[0].text),
                                           Definition{&command, frame.path});
        } else if (name == "set") {
            run_set(command, frame);
        } else if (name == "include" || name == "add_subdirectory") {
            run_other_file(command, frame.path, scope);
        } else if (name == "file" && !command.has("DOWNLOAD")) {
            assign_for_each(command, scope, scope.get("CMAKE_CURRENT_SOURCE_DIR"),
                            std::bind_front(&Reader::read_data, this, frame.path));
        } else if (!follow_assignment(command, scope) && name != "message") {
            run_call(command, site, scope);
        }
        return Flow::normal;
    }

    void run_set(const Command& command, Frame& frame) const {
        auto& scope = frame.scope;
        follow_assignment(command, scope);
        const auto name = only_text(expand(command.arguments[0], scope));
        if (!name) {
            return;
        }
        // The user can override a cached default, so one that an `if` compares may have any value.
        const bool is_default = command.has("CACHE") && !command.has("FORCE") && !command.has("INTERNAL");
        if (is_default && m_index.selectors.contains(*name) && only_text(scope.get(*name))) {
            scope.set(*name,
                      choose(Condition::opaque("default of " + *name), scope.get(*name), hole_value(*name)));
        }
        frame.named.note({frame.path, command.line}, *name, scope);
    }

    static void run_foreach(const Command& command, Scope& scope, const Scope::Block& body) {
        constexpr std::size_t k_max_ways = 8;
        auto ways = expand_all(command.arguments, scope);
        if (ways.size() > k_max_ways) {
            ways = {{{}, {command.arguments[0].text, overflow_hole(command.arguments[0].text)}}};
        }
        std::erase_if(ways, [](const auto& way) { return way.words.empty(); });
        for (const auto& way : ways) {
            scope.under(way.guard, [&] {
                const auto rounds = loop_items(tail(way.words, 1), scope);
                loop(scope, rounds.size(), [&](std::size_t i) {
                    scope.set(way.words[0], text_value(rounds[i]));
                    return body();
                });
            });
        }
    }

    /// For file(READ) and file(STRINGS), since projects keep lists of versions in files.
    Assignments read_data(const std::string& path, const util::Strings& words,
                          const std::string& folder) const {
        if (words.size() < 3) {
            return {};
        }
        if (words[0].starts_with("GLOB") || words[0] == "RELATIVE_PATH") {
            return {{words[1], hole(words[1])}};
        }
        const bool reads = words[0] == "READ" || words[0] == "STRINGS";
        const bool hashes = util::digest_length(util::to_lower(words[0])) != 0;
        if (!reads && !hashes) {
            return {};
        }
        const bool has_options = words.size() > 3;
        const auto file = reads && !has_options ? m_index.locate(words[1], folder, path) : std::nullopt;
        if (!file) {
            return {{words[2], hole(words[2])}};
        }
        const auto text = m_context.text_of(*file);
        return {{words[2], words[0] == "READ" ? text : util::replace_all(util::trim(text), "\n", ";")}};
    }

    void run_other_file(const Command& command, const std::string& path, Scope& scope) {
        const bool is_folder = command.name == "add_subdirectory";
        for (const auto& way :
             combinations({expand(command.arguments[0], scope), scope.get("CMAKE_CURRENT_SOURCE_DIR")})) {
            const auto& written = way.data[0].text;
            const bool is_module = !is_folder && util::is_word(written, "_-/");
            const auto file = is_module ? m_context.nearest(written + ".cmake", path)
                                        : m_index.locate(is_folder ? written + "/CMakeLists.txt" : written,
                                                         way.data[1].text, path);
            if (!file || !m_index.files.contains(*file) || (is_folder && m_reached.contains(*file))) {
                continue;
            }
            scope.under(way.guard, [&] {
                if (is_folder) {
                    Scope inner(&scope, scope);
                    inner.set("CMAKE_CURRENT_SOURCE_DIR", absolute(folder_of(*file)));
                    run_file(*file, inner);
                    copy_outer_variables(inner, scope);
                } else {
                    run_file(*file, scope);
                }
            });
        }
    }

    void run_call(const Command& command, const Site& site, Scope& scope) {
        auto& findings = m_context.findings;
        const bool is_defined = m_definitions.contains(command.name) && !is_download_command(command.name) &&
                                !util::has(m_open, command.name);
        if (!is_defined && (command.arguments.empty() || !may_download(command, scope))) {
            return;
        }
        auto ways = expand_all(command.arguments, scope);
        const auto found_before = findings.resolved().size();
        if (is_defined) {
            const auto followed = findings.enter_call(site, all_words(ways));
            const ScopedPush opened(m_open, command.name);
            call(Definition(m_definitions.at(command.name)), ways, scope);
        }
        // If the definition found downloads, the arguments are used only for a checksum that it missed.
        if (findings.resolved().size() != found_before) {
            const auto lacks_pin = [&](const auto& word) { return findings.lacks_pin(word); };
            std::erase_if(ways, [&](const auto& way) {
                return std::ranges::none_of(way.words, lacks_pin) ||
                       std::ranges::none_of(way.words, is_checksum);
            });
        }
        for (const auto& way : ways) {
            add_call(m_context, site, command.name, way.words, is_defined);
        }
    }

    void call(const Definition& definition, const std::vector<Words>& ways, Scope& scope) {
        auto variables = parameters_for(*definition.command, ways);
        variables["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = absolute(folder_of(definition.path));

        // A macro works in its caller's scope.
        Scope inner(&scope, scope);
        auto& used = definition.command->name == "macro" ? scope : inner;
        const Binding binding(used, variables);
        run_body(definition.command->body, definition.path, used);
        copy_outer_variables(inner, scope);
    }

    Context& m_context;
    Index m_index;
    /// The definitions in force at this point of the reading.
    std::map<std::string, Definition> m_definitions = m_index.definitions;
    std::set<std::string> m_reached;
    std::set<const Command*> m_read_alone;
    /// The files and functions that are being followed, so that none is entered from within itself.
    util::Strings m_open;
};

} // namespace
} // namespace cmake

void read_cmake(Context& context, util::Strings paths) {
    std::ranges::stable_sort(paths, {}, [](const std::string& path) {
        return std::pair(!path.ends_with("CMakeLists.txt"), std::ranges::count(path, '/'));
    });
    cmake::Reader reader(context, paths);
    for (const auto& path : paths) {
        reader.read_if_unreached(path);
    }
}

} // namespace mirror::scan
