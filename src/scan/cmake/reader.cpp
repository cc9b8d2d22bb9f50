#include "reader.hpp"

#include "arguments.hpp"
#include "assignments.hpp"
#include "conditions.hpp"
#include "downloads.hpp"
#include "index.hpp"
#include "names.hpp"
#include "parameters.hpp"
#include "programs.hpp"

#include <utility>

namespace mirror::scan {
namespace cmake {
namespace {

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
    Reader(Scanning& scanning, const util::Strings& paths) : m_scanning(scanning), m_index(scanning, paths) {}

    void read_if_unreached(const std::string& path) {
        if (m_reached.contains(path)) {
            return;
        }
        const bool is_project = path == "CMakeLists.txt";
        Scope scope(is_project ? nullptr : &m_index.constants, {});
        for (const auto* name : {"CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR"}) {
            scope.set(name,
                      path.ends_with("CMakeLists.txt") ? absolute(folder_of(path)) : text_value(hole(name)));
        }
        m_scanning.attempt(path, [&] { run_file(path, scope); });
    }

private:
    void run_body(const Commands& commands, const std::string& path, Scope& scope) {
        Frame frame = {path, scope};
        scope.enclose([&] { return run(commands, frame); });
        frame.named.add_pairs(m_scanning.findings);
    }

    void run_file(const std::string& path, Scope& scope) {
        if (util::has(m_open, path)) {
            return;
        }
        m_reached.insert(path);
        const Opened opened(m_open, path);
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
        return m_scanning.run_in_turn(commands, [&](const Command& one) { return run_one(one, frame); });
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
        if (const auto flow = flow_after(name); flow != Flow::on) {
            return flow;
        }
        if (command.arguments.empty()) { // It means something only if the tree defines it.
            run_call(command, site, scope);
            return Flow::on;
        }
        if (name == k_unclosed_command) {
            m_scanning.findings.add_problem(site, std::string(k_unclosed));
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
            assign_for_each(command, scope, {scope.get("CMAKE_CURRENT_SOURCE_DIR")},
                            [&](const auto& words) { return read_data(words, frame.path); });
        } else if (!follow_assignment(command, scope) && name != "message") {
            run_call(command, site, scope);
        }
        return Flow::on;
    }

    void run_set(const Command& command, Frame& frame) const {
        auto& scope = frame.scope;
        follow_assignment(command, scope);
        const auto name = only_text(expand(command.arguments[0], scope));
        if (!name) {
            return;
        }
        // A default that chooses between arms is a switch like any other.
        const bool is_default = command.has("CACHE") && !command.has("FORCE") && !command.has("INTERNAL");
        if (is_default && m_index.selectors.contains(*name) && only_text(scope.get(*name))) {
            scope.set(*name, choose(Condition::opaque("default of " + *name), scope.get(*name),
                                    text_value(hole(*name))));
        }
        frame.named.note({frame.path, command.line}, *name, scope);
    }

    static void run_foreach(const Command& command, Scope& scope, const Scope::Block& body) {
        constexpr std::size_t k_most_ways = 8;
        auto ways = expand_all(command.arguments, scope);
        if (ways.size() > k_most_ways) {
            ways = {{{}, {command.arguments[0].text, overflow_hole(command.arguments[0].text)}}};
        }
        std::erase_if(ways, [](const auto& way) { return way.words.empty(); });
        for (const auto& way : ways) {
            scope.under(way.guard, [&] {
                const auto rounds = rounds_of({way.words.begin() + 1, way.words.end()}, scope);
                loop(scope, rounds.size(), [&](std::size_t i) {
                    scope.set(way.words[0], text_value(rounds[i]));
                    return body();
                });
            });
        }
    }

    /// For file(READ) and file(STRINGS), which is how lists of versions are kept. The words end with the
    /// current source folder.
    Assignments read_data(const util::Strings& words, const std::string& path) const {
        if (words.size() < 4) {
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
        const bool has_options = words.size() > 4;
        const auto file = reads && !has_options ? m_index.locate(words[1], words.back(), path) : std::nullopt;
        if (!file) {
            return {{words[2], hole(words[2])}};
        }
        const auto text = m_scanning.text_of(*file);
        return {{words[2], words[0] == "READ" ? text : util::replace_all(util::trim(text), "\n", ";")}};
    }

    void run_other_file(const Command& command, const std::string& path, Scope& scope) {
        const bool is_folder = command.name == "add_subdirectory";
        for (const auto& way :
             combinations({expand(command.arguments[0], scope), scope.get("CMAKE_CURRENT_SOURCE_DIR")})) {
            const auto& written = way.data[0].text;
            const bool is_module = !is_folder && util::is_word(written, "_-/");
            const auto file = is_module ? m_scanning.nearest(written + ".cmake", path)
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
        auto& findings = m_scanning.findings;
        const bool is_defined = m_definitions.contains(command.name) && !is_download_command(command.name) &&
                                !util::has(m_open, command.name);
        if (!is_defined && (command.arguments.empty() || !may_download(command, scope))) {
            return;
        }
        auto ways = expand_all(command.arguments, scope);
        const auto found_before = findings.resolved().size();
        if (is_defined) {
            const Findings::Call followed(findings, site, all_words(ways));
            const Opened opened(m_open, command.name);
            call(Definition(m_definitions.at(command.name)), ways, scope);
        }
        // A definition knows better than the keywords what is done with them, but it may check a sum by hand.
        if (findings.resolved().size() != found_before) {
            std::erase_if(ways, [&](const auto& way) {
                return std::ranges::none_of(way.words,
                                            [&](const auto& word) { return findings.lacks_pin(word); }) ||
                       std::ranges::none_of(way.words, is_checksum);
            });
        }
        for (const auto& way : ways) {
            add_call(command.name, way.words, site, is_defined);
        }
    }

    void add_call(const std::string& name, const util::Strings& words, const Site& site, bool was_followed) {
        if (is_download_command(name) || name == "file" || has_download_keywords(words)) {
            add_downloads(m_scanning, site, name, words);
            return;
        }
        const bool is_one_pair =
            std::ranges::count_if(words, looks_like_url) == 1 && std::ranges::any_of(words, is_checksum);
        if (!was_followed || is_one_pair) {
            add_unknown_call(m_scanning.findings, site, name, words);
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

    Scanning& m_scanning;
    Index m_index;
    /// As they stand at this point of the reading.
    std::map<std::string, Definition> m_definitions = m_index.definitions;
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

} // namespace mirror::scan
