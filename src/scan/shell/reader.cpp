#include "commands.hpp"
#include "downloads.hpp"
#include "names.hpp"

#include <list>
#include <span>

namespace mirror::scan {
namespace shell {
namespace {

using Kind = Command::Kind;

/// How many of $1, $2 and so on are followed.
constexpr std::size_t k_numbered = 7;

struct Definition {
    const Command* command;
    std::string path;
};

/// The script or the function that is being read.
struct Frame {
    const std::string& path;
    Scope& scope;
    util::Strings locals{};
    NamedValues named{};
};

Value as_array(const std::vector<Words>& ways, std::size_t first) {
    Value value;
    for (const auto& [guard, words] : ways) {
        add_under(value, text_value(util::join(tail(words, first), {&k_field_break, 1})), guard);
    }
    return value;
}

/// Sets $@, $1 and so on from a command's words, and returns their names.
util::Strings set_arguments(const std::vector<Words>& ways, Scope& scope) {
    util::Strings names = {"@"};
    scope.set("@", as_array(ways, 1));
    for (std::size_t i = 1; i <= k_numbered; ++i) {
        Value value;
        for (const auto& way : ways) {
            add_under(value, text_value(i < way.words.size() ? way.words[i] : ""), way.guard);
        }
        scope.set(names.emplace_back(std::to_string(i)), std::move(value));
    }
    return names;
}

/// The NAME or NAME+ of a word that is an assignment; otherwise empty.
std::string target_of(const Word& word) {
    if (word.empty() || word[0].kind != Part::Kind::literal) {
        return {};
    }
    const auto halves = util::cut(word[0].text, "=");
    return halves.found && util::is_word(halves.before, "_+") ? std::string(halves.before) : "";
}

void assign(Word word, const Site& site, Frame& frame) {
    auto& scope = frame.scope;
    auto name = target_of(word);
    word[0].text.erase(0, name.size() + 1);
    auto value = expand(word, scope);
    if (name.ends_with('+')) {
        name.pop_back();
        value = concatenate({scope.get(name), value});
    }
    scope.set(name, std::move(value));
    frame.named.note(site, name, scope);
}

/// For `export`, `local` and the like.
void declare(const std::vector<Word>& words, const Site& site, Frame& frame) {
    for (const auto& word : words) {
        const auto target = target_of(word);
        if (literal_of(words[0]) == "local") {
            frame.locals.push_back(target.empty() ? literal_of(word) : target);
        }
        if (!target.empty()) {
            assign(word, site, frame);
        }
    }
}

/// Follows `shift`, `getopts`, `read` and `unset`. Returns false for any other program.
bool change_variables(const std::string& program, const std::vector<Word>& words, Scope& scope) {
    if (program == "shift") {
        for (std::size_t i = 1; i < k_numbered; ++i) {
            scope.set(std::to_string(i), words.size() == 1 ? scope.get(std::to_string(i + 1))
                                                           : text_value(parameter_hole("shifted")));
        }
        return true;
    }
    if (program == "getopts" && words.size() > 2) { // A default build is given no flags.
        scope.set(literal_of(words[2]),
                  text_value(scope.settings() != nullptr ? "" : hole(literal_of(words[2]))));
        return true;
    }
    if (program == "read" || program == "unset") {
        for (const auto& word : words) {
            scope.set(literal_of(word), text_value(program == "read" ? hole(literal_of(word)) : ""));
        }
        return true;
    }
    return false;
}

/// True for sha256sum, md5sum and the like.
bool is_checker(const Command& command) {
    return !command.words.empty() && literal_of(command.words[0]).ends_with("sum");
}

/// Reads one script, with those that it sources.
class Reader {
public:
    explicit Reader(Context& context) : m_context(context), m_transfers(context.findings) {}

    void read_file(const std::string& path) {
        Scope scope;
        m_context.try_reading(path, [&] {
            source(path, scope);
            // A function may be called from another script, so each is also read without a caller.
            for (const auto& [name, definition] : std::map(m_functions)) {
                if (definition.path == path) {
                    read_uncalled(name, scope);
                }
            }
        });
        m_transfers.finish();
    }

    void run_file(const util::Strings& words) {
        Scope scope(m_context.settings());
        set_arguments({{{}, words}}, scope);
        scope.set("OSTYPE", text_value(m_context.settings()->is_windows() ? "msys" : "linux-gnu"));
        m_context.try_project(words[0], [&] { source(words[0], scope); });
        m_transfers.finish();
    }

    void read_command(const util::Strings& words, const Site& site) {
        Scope scope(m_context.settings());
        run_program(words, {}, site, scope);
        m_transfers.finish();
    }

private:
    void run_body(const Commands& commands, Frame& frame) {
        frame.scope.enclose([&] { return run(commands, frame); });
        frame.named.add_pairs(m_context.findings);
    }

    void read_uncalled(const std::string& name, const Scope& caller) {
        const util::Strings words = {name, parameter_hole("1"), parameter_hole("2"), parameter_hole("3"),
                                     parameter_hole("4")};
        Scope scope(&caller, caller);
        call(name, {{{}, words}}, scope);
    }

    void run_text(const std::string& text, const Site& start, Scope& scope) {
        const auto& commands = m_scripts.emplace_back(parse(text, start.line));
        Frame frame = {start.path, scope};
        run_body(commands, frame);
    }

    void source(const std::string& path, Scope& scope) {
        if (!util::has(m_open, path)) {
            const ScopedPush opened(m_open, path);
            run_text(m_context.text_of(path), {path, 1}, scope);
        }
    }

    Flow run(const Commands& commands, Frame& frame) {
        return m_context.run_sequence(commands, frame.path,
                                      [&](const Command& one) { return run_one(one, frame); });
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
            check_piped_listing(command, frame);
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
            run_subshell(command.body, {}, frame);
            break;
        case Kind::function:
            m_functions.insert_or_assign(command.name, Definition{&command, frame.path});
            break;
        case Kind::unclosed:
            m_context.findings.add_problem({frame.path, command.line}, std::string(k_unclosed));
            break;
        }
        return Flow::normal;
    }

    /// `result` is the hole that stands for what the commands print.
    void run_subshell(const Commands& commands, const std::string& result, const Frame& frame) {
        Scope scope(&frame.scope, frame.scope);
        Frame inner = {frame.path, scope};
        run(commands, inner);
        Transfers::note_result(result, scope, frame.scope);
    }

    void run_substitutions(const Word& word, const Frame& frame) {
        for (const auto& part : word) {
            if (!part.commands.empty()) {
                run_subshell(part.commands, hole(part.text), frame);
            }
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
            return Flow::normal;
        }
        const Nesting nesting(m_context.depth, arms[0].line);
        return frame.scope.branch(
            matching(subject, arms[0].words, frame.scope), [&] { return run(arms[0].body, frame); },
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
            scope.under(way.guard, [&] {
                loop(scope, way.words.size(), [&](std::size_t i) {
                    scope.set(command.name, text_value(way.words[i]));
                    return run(command.body, frame);
                });
            });
        }
    }

    Flow run_simple(const Command& command, Frame& frame) {
        auto& scope = frame.scope;
        const Site site = {frame.path, command.line};
        const auto first = std::ranges::find_if(command.words, [](const auto& word) {
            return target_of(word).empty() && literal_of(word) != "!";
        });
        const std::vector<Word> words(first, command.words.end());
        const auto program = words.empty() ? "" : literal_of(words[0]);
        const bool is_function = m_functions.contains(program) && !util::has(m_open, program);
        if (words.empty() || is_function) { // Before a program, an assignment is for that program alone.
            declare({command.words.begin(), first}, site, frame);
        }
        // What follows a failure is not in doubt for that: a build that works does not fail.
        const bool ends = program == "exit" &&
                          (m_context.build == nullptr || words.size() == 1 || literal_of(words[1]) == "0");
        if (const auto flow = flow_after(ends ? "return" : program); flow != Flow::normal) {
            return flow;
        }
        if (util::has({"export", "local", "readonly", "declare", "typeset"}, program)) {
            declare(words, site, frame);
        } else if (is_function) {
            const auto ways = expand_all(words, scope);
            const auto followed = m_context.findings.enter_call(site, all_words(ways));
            call(program, ways, scope);
        } else if (!words.empty() && program != "echo" && !change_variables(program, words, scope)) {
            const auto output = expand(command.output, scope);
            for (const auto& way : expand_all(words, scope)) {
                scope.under(way.guard, [&] {
                    const auto files = scope.guarded(output);
                    run_program(way.words, files.empty() ? "" : files[0].datum.text, site, scope);
                });
            }
            if (command.input && is_checker(command)) {
                check_listing(expand(*command.input, scope), site, scope);
            }
        }
        return Flow::normal;
    }

    void call(const std::string& name, const std::vector<Words>& ways, Scope& caller) {
        const auto definition = m_functions.at(name);
        Scope scope(&caller, caller);
        Frame frame = {definition.path, scope, set_arguments(ways, scope)};
        const ScopedPush opened(m_open, name);
        run_body(definition.command->body, frame);
        for (const auto& [variable, value] : scope.own()) {
            if (!util::has(frame.locals, variable)) {
                caller.set(variable, value);
            }
        }
    }

    void run_program(const util::Strings& line, const std::string& output, const Site& site, Scope& scope) {
        const auto words = plain_command(line);
        if (words.empty()) {
            return;
        }
        const auto reached = m_context.findings.assume(scope.ways());
        const bool is_shell = words[0] == "sh" || words[0] == "bash";
        if (words.size() > 1 && (words[0] == "source" || words[0] == ".")) {
            source_by_name(words[1], site.path, scope);
        } else if (words.size() == 2 && words[0] == "eval") {
            run_string(words[1], site, scope);
        } else if (words.size() > 2 && is_shell && words[1].starts_with('-') && words[1].ends_with('c')) {
            Scope inner(&scope, scope);
            run_string(words[2], site, inner);
        } else if (words.size() > 3 && util::has({"=", "==", "!="}, words[2])) {
            m_transfers.compare(words[1], words[3], site, scope);
            m_transfers.compare(words[3], words[1], site, scope);
        } else {
            m_transfers.run(words, output, site, scope);
            follow_program(m_context, site, line);
        }
    }

    void run_string(const std::string& script, const Site& site, Scope& scope) {
        if (mentions(script, {"wget", "curl", "clone", "://"}) ||
            (m_context.build != nullptr && mentions(script, {"pip", "cmake", ".py", ".sh"}))) {
            run_text(script, site, scope);
        }
    }

    void source_by_name(const std::string& word, const std::string& from, Scope& scope) {
        const auto written = without_own_folder(word);
        if (const auto beside = join_paths(folder_of(from), written); m_context.sources.has(beside)) {
            source(beside, scope);
        } else if (const auto path = m_context.sources.nearest(join_paths("", written), from)) {
            source(*path, scope);
        }
    }

    /// echo "DIGEST  FILE" | sha256sum --check
    void check_piped_listing(const Command& pipeline, Frame& frame) {
        const auto& writer = pipeline.body[0].words;
        const auto program = writer.empty() ? "" : literal_of(writer[0]);
        if (is_checker(pipeline.body[1]) && (program == "echo" || program == "printf")) {
            const bool has_format =
                writer.size() > 2 && (program == "printf" || literal_of(writer[1]).starts_with('-'));
            std::vector<Value> pieces;
            for (const auto& word : std::span(writer).subspan(has_format ? 2 : 1)) {
                pieces.insert(pieces.end(), {expand(word, frame.scope), text_value(" ")});
            }
            check_listing(concatenate(std::move(pieces)), {frame.path, pipeline.line}, frame.scope);
        }
    }

    void check_listing(const Value& listing, const Site& site, Scope& scope) {
        for (const auto& one : listing) {
            scope.under(one.guard, [&] { m_transfers.check(one.datum.text, site, scope); });
        }
    }

    Context& m_context;
    Transfers m_transfers;
    std::list<Commands> m_scripts;
    std::map<std::string, Definition> m_functions;
    /// The scripts and functions that are being followed, so that none is entered from within itself.
    util::Strings m_open;
};

} // namespace
} // namespace shell

void read_shell(Context& context, const util::Strings& paths) {
    for (const auto& path : paths) {
        shell::Reader(context).read_file(path);
    }
}

void run_shell(Context& context, const util::Strings& words) {
    shell::Reader(context).run_file(words);
}

void read_command_line(Context& context, const Site& site, const util::Strings& words) {
    shell::Reader(context).read_command(words, site);
}

} // namespace mirror::scan
