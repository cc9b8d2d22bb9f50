#include "reader.hpp"

#include "programs.hpp"
#include "words.hpp"

#include <fmt/core.h>

#include <list>
#include <span>

namespace mirror::discover {
namespace shell {
namespace {

using Kind = Command::Kind;

// What a script has done so far is kept in variables that no script can name, so that it follows each branch.
constexpr std::string_view k_folder = " folder";
constexpr std::string_view k_saved = " saved ";
constexpr std::string_view k_cloned = " cloned ";

std::string last_segment(const std::string& path) {
    const auto whole = join_paths("", path);
    return whole.substr(whole.rfind('/') + 1);
}

struct Definition {
    const Command* command;
    std::string path;
};

/// A clone, which is reported last because a later checkout may say what it is for.
struct PendingClone {
    Site site;
    Clone clone;
    std::set<std::string> refs{};
};

/// The script or the function that is being read.
struct Frame {
    const std::string& path;
    Scope& scope;
    util::Strings locals{};
};

/// Reads one script, with those that it sources.
class Reader {
public:
    explicit Reader(Scanning& scanning) : m_scanning(scanning) {}

    void read(const std::string& path) {
        Scope scope;
        m_scanning.attempt(path, [&] {
            source(path, scope);
            // A function may be called from another script, so each is also read without a caller.
            for (const auto& [name, definition] : std::map(m_functions)) {
                if (definition.path == path) {
                    call(name,
                         {{{},
                           {name, parameter_hole("1"), parameter_hole("2"), parameter_hole("3"),
                            parameter_hole("4")}}},
                         scope, false);
                }
            }
        });
        for (const auto& [site, clone, refs] : m_clones) {
            for (const auto& ref : refs.empty() ? std::set{clone.ref} : refs) {
                m_scanning.findings.add_repository(site, clone.url, ref, clone.submodules);
            }
        }
    }

private:
    void source(const std::string& path, Scope& scope) {
        if (!util::has(m_open, path)) {
            const Opened opened(m_open, path);
            const auto& commands = m_files.emplace_back(parse(m_scanning.text_of(path)));
            Frame frame = {path, scope};
            scope.enclose([&] { return run(commands, frame); });
        }
    }

    Flow run(std::span<const Command> commands, Frame& frame) {
        for (const auto& command : commands) {
            const Nesting nesting(m_scanning.depth, command.line);
            m_scanning.step(command.line);
            if (const auto flow = run_one(command, frame); flow != Flow::on) {
                return flow;
            }
        }
        return Flow::on;
    }

    Flow run_one(const Command& command, Frame& frame) {
        auto& scope = frame.scope;
        const auto body = [&] { return run(command.body, frame); };
        for (const auto& word : command.words) {
            run_substitutions(word, frame);
        }
        switch (command.kind) {
        case Kind::simple:
            return run_simple(command, frame);
        case Kind::array:
            scope.set(command.name, as_array(expand_all(command.words, scope), 0));
            break;
        case Kind::pipeline:
            body();
            note_checksum(command, frame);
            break;
        case Kind::test:
            run(command.condition, frame);
            return scope.branch(outcome_of(command, frame), body,
                                [&] { return run(command.otherwise, frame); });
        case Kind::choice:
            return run_arms(expand(command.words[0], scope), command.body, frame);
        case Kind::loop:
            run_loop(command, frame);
            break;
        case Kind::group:
            return body();
        case Kind::subshell:
            run_apart(command.body, frame);
            break;
        case Kind::function:
            m_functions.insert_or_assign(command.name, Definition{&command, frame.path});
            break;
        }
        return Flow::on;
    }

    void run_apart(const Commands& commands, const Frame& frame) {
        Scope scope(&frame.scope, frame.scope);
        Frame inner = {frame.path, scope};
        run(commands, inner);
    }

    void run_substitutions(const Word& word, const Frame& frame) {
        for (const auto& part : word) {
            run_apart(part.commands, frame);
        }
    }

    static Condition outcome_of(const Command& test, Frame& frame) {
        const auto place = Site{frame.path, test.line}.str();
        const bool is_simple = !test.condition.empty() && test.condition.back().kind == Kind::simple;
        return is_simple ? success_of(test.condition.back().words, frame.scope, place)
                         : Condition::opaque(place);
    }

    Flow run_arms(const Value& subject, std::span<const Command> arms, Frame& frame) {
        if (arms.empty()) {
            return Flow::on;
        }
        const Nesting nesting(m_scanning.depth, arms[0].line);
        return frame.scope.branch(
            matching(subject, arms[0].words), [&] { return run(arms[0].body, frame); },
            [&] { return run_arms(subject, arms.subspan(1), frame); });
    }

    void run_loop(const Command& command, Frame& frame) {
        auto& scope = frame.scope;
        run(command.condition, frame);
        auto ways = expand_all(command.words, scope);
        if (command.words.empty()) {
            ways = {{{Assumption::that(Site{frame.path, command.line}.str())}, {hole(command.name)}}};
        }
        for (const auto& way : ways) {
            scope.branch(Condition::of(way.guard), [&] {
                loop(scope, way.words.size(), [&](std::size_t i) {
                    scope.set(command.name, text_value(way.words[i]));
                    return run(command.body, frame);
                });
                return Flow::on;
            });
        }
    }

    static Value as_array(const std::vector<Fields>& ways, std::size_t first) {
        Value value;
        for (const auto& [guard, words] : ways) {
            const auto start = words.begin() + static_cast<std::ptrdiff_t>(std::min(first, words.size()));
            add_under(value, text_value(util::join({start, words.end()}, {&k_field_break, 1})), guard);
        }
        return value;
    }

    /// Makes the assignments that a command starts with or declares, and returns the rest of it.
    static std::vector<Word> run_assignments(std::vector<Word> words, Frame& frame) {
        const auto program = words.empty() ? "" : literal_of(words[0]);
        const bool declares = util::has({"export", "local", "readonly", "declare", "typeset"}, program);
        auto word = words.begin() + (declares ? 1 : 0);
        for (; word != words.end(); ++word) {
            const auto text =
                word->empty() || word->front().kind != Part::Kind::literal ? "" : word->front().text;
            auto start = util::cut(text, "=");
            const bool appends = util::consume_suffix(start.before, "+");
            if (program == "local") {
                frame.locals.emplace_back(start.before);
            }
            if (start.found && util::is_word(start.before, "_")) {
                word->front().text = start.after;
                const auto value = expand(*word, frame.scope);
                frame.scope.set(start.before,
                                appends ? concatenate({frame.scope.get(start.before), value}) : value);
            } else if (!declares) {
                break;
            }
        }
        words.erase(words.begin(), word != words.end() && literal_of(*word) == "!" ? word + 1 : word);
        return words;
    }

    Flow run_simple(const Command& command, Frame& frame) {
        const auto words = run_assignments(command.words, frame);
        const auto program = words.empty() ? "" : literal_of(words[0]);
        if (program == "exit" || program == "return" || program == "break" || program == "continue") {
            return program == "break"      ? Flow::leave_loop
                   : program == "continue" ? Flow::next_round
                                           : Flow::leave;
        }
        if (program == "shift" || program == "read") {
            for (const auto& word : program == "read" ? words : std::vector<Word>()) {
                frame.scope.set(literal_of(word), text_value(hole(literal_of(word))));
            }
            for (int i = 1; program == "shift" && i <= k_numbered; ++i) {
                frame.scope.set(std::to_string(i), words.size() == 1 ? frame.scope.get(std::to_string(i + 1))
                                                                     : text_value(parameter_hole("shifted")));
            }
            return Flow::on;
        }
        const auto ways =
            words.empty() || program == "echo" ? std::vector<Fields>() : expand_all(words, frame.scope);
        const Site site = {frame.path, command.line};
        if (m_functions.contains(program) && !util::has(m_open, program)) {
            const bool passes_url = std::any_of(ways.begin(), ways.end(), [](const auto& way) {
                return util::contains(util::join(way.words, " "), "://");
            });
            const Findings::Attribution attribution(m_scanning.findings, site, passes_url);
            call(program, ways, frame.scope, true);
            return Flow::on;
        }
        for (const auto& way : ways) {
            frame.scope.branch(Condition::of(way.guard), [&] {
                run_program(without_launchers(way.words), site, frame.scope);
                return Flow::on;
            });
        }
        return Flow::on;
    }

    void call(const std::string& name, const std::vector<Fields>& ways, Scope& caller, bool has_effects) {
        const auto definition = m_functions.at(name);
        Scope scope(&caller, caller);
        Frame frame = {definition.path, scope, {"@"}};
        scope.set("@", as_array(ways, 1));
        for (std::size_t i = 1; i <= k_numbered + 1; ++i) {
            Value value;
            for (const auto& way : ways) {
                add_under(value, text_value(i < way.words.size() ? way.words[i] : ""), way.guard);
            }
            scope.set(frame.locals.emplace_back(std::to_string(i)), std::move(value));
        }
        const Opened opened(m_open, name);
        run(definition.command->body, frame);
        for (const auto& [variable, value] : scope.own()) {
            if (has_effects && !util::has(frame.locals, variable)) {
                caller.set(variable, value);
            }
        }
    }

    void run_program(const util::Strings& words, const Site& site, Scope& scope) {
        if (words.size() < 2) {
            return;
        }
        if (words[0] == "source" || words[0] == ".") {
            // A script finds its neighbours by working out its own folder.
            const auto written =
                starts_with_hole(words[1]) ? std::string(util::cut(words[1], "/").after) : words[1];
            const auto beside = join_paths(folder_of(site.path), written);
            if (const auto path = m_scanning.tree.paths.contains(beside)
                                      ? beside
                                      : m_scanning.nearest(join_paths("", written), site.path)) {
                source(*path, scope);
            }
        } else if (words[0] == "cd" || words[0] == "pushd") {
            scope.set(k_folder, text_value(last_segment(words.back())));
        } else if (const auto clone = clone_in(words)) {
            scope.set(std::string(k_cloned) + clone->folder, text_value(std::to_string(m_clones.size())));
            m_clones.push_back({site, *clone});
        } else if (words[0] == "git") {
            run_git(words, scope);
        }
        for (const auto& download : downloads_in(words)) {
            m_scanning.findings.add_file(site, {download.url});
            scope.set(std::string(k_saved) + download.saved_as, text_value(download.url));
        }
    }

    void run_git(util::Strings words, const Scope& scope) {
        auto folder = scope.get(k_folder);
        if (words.size() > 3 && words[1] == "-C") {
            folder = text_value(last_segment(words[2]));
            words.erase(words.begin() + 1, words.begin() + 3);
        }
        const bool has_paths = util::has(words, "--") || words.back() == ".";
        const bool makes_branch = words.size() == 4 && util::to_lower(words[2]) == "-b";
        const auto action = words[1];
        std::erase_if(words, [](const auto& word) { return word.starts_with('-'); });
        for (const auto& one : combine({folder}, [&](const auto& name) {
                 return scope.get(std::string(k_cloned) + name[0].text);
             })) {
            const auto number = util::parse_number(one.datum.text);
            if (number && *number < m_clones.size() && action == "submodule") {
                m_clones[*number].clone.submodules = true;
            } else if (number && *number < m_clones.size() && words.size() > 2 && !has_paths &&
                       !makes_branch && (action == "checkout" || action == "reset")) {
                std::string_view ref = words.back();
                util::consume_prefix(ref, "tags/");
                m_clones[*number].refs.emplace(ref);
            }
        }
    }

    /// echo "DIGEST  FILE" | sha256sum --check
    void note_checksum(const Command& pipeline, Frame& frame) {
        const auto& checker = pipeline.body[1].words;
        if (pipeline.body[0].kind != Kind::simple || checker.empty() ||
            !literal_of(checker[0]).ends_with("sum")) {
            return;
        }
        for (const auto& way : expand_all(pipeline.body[0].words, frame.scope)) {
            const auto words = util::words(util::replace_all(util::join(way.words, " "), "*", ""));
            Value urls;
            if (words.size() == 3 && words[0] == "echo") {
                add_under(urls, frame.scope.get(std::string(k_saved) + last_segment(words[2])), way.guard);
            }
            for (const auto& url : urls) {
                if (is_known(url.datum.text)) {
                    m_scanning.findings.add_file({frame.path, pipeline.line}, {url.datum.text},
                                                 {{algorithm_of(words[1]), words[1]}});
                }
            }
        }
    }

    static constexpr int k_numbered = 6;

    Scanning& m_scanning;
    std::list<Commands> m_files;
    std::map<std::string, Definition> m_functions;
    std::vector<PendingClone> m_clones;
    /// The scripts and functions that are being followed.
    util::Strings m_open;
};

} // namespace
} // namespace shell

void read_shell(Scanning& scanning, const util::Strings& paths) {
    for (const auto& path : paths) {
        shell::Reader(scanning).read(path);
    }
}

} // namespace mirror::discover
