#include "reader.hpp"

#include <fmt/core.h>

namespace mirror::scan::cmake {
namespace {

/// foreach(NAME... IN ZIP_LISTS LIST...).
void run_zipped(const util::Strings& words, Scope& scope, const Scope::Block& body) {
    const auto keyword = std::ranges::find(words, "IN");
    const util::Strings names(words.begin(), keyword);
    const auto lists =
        mapped(tail(words, names.size() + 2), [&](const auto& name) { return scope.get(name); });
    for (const auto& way : names.empty() ? std::vector<Combination>() : combinations(lists)) {
        const auto columns = mapped(way.data, [](const auto& list) { return elements_of(list.text); });
        std::size_t rows = 0;
        for (const auto& column : columns) {
            rows = std::max(rows, column.size());
        }
        scope.under(way.guard, [&] {
            loop(scope, rows, [&](std::size_t row) {
                for (std::size_t i = 0; i < columns.size(); ++i) {
                    const auto name =
                        names.size() == columns.size() ? names[i] : fmt::format("{}_{}", names[0], i);
                    scope.set(name, row < columns[i].size() ? text_value(columns[i][row]) : hole_value(name));
                }
                return body();
            });
        });
    }
}

void run_foreach(const Command& command, Scope& scope, const Scope::Block& body) {
    if (command.has("ZIP_LISTS")) {
        for (const auto& way : expand_all(command.arguments, scope)) {
            scope.under(way.guard, [&] { run_zipped(way.words, scope, body); });
        }
        return;
    }
    constexpr std::size_t k_max_ways = 8;
    const auto name = only_text(expand(command.arguments[0], scope)).value_or(command.arguments[0].text);
    std::vector<Words> ways;
    for (const auto& way : expand_all(command.arguments, scope)) {
        append(ways, loop_items(way, scope));
    }
    const auto round = [&](const std::string& item) {
        scope.set(name, text_value(item));
        return body();
    };
    if (ways.size() <= k_max_ways) {
        for (const auto& way : ways) {
            scope.under(way.guard, [&] {
                loop(scope, way.words.size(), [&](std::size_t i) { return round(way.words[i]); });
            });
        }
        return;
    }
    // Each item then comes once. One that some list lacks may be absent.
    util::Strings items;
    std::map<std::string, std::set<const Words*>> lists;
    for (const auto& way : ways) {
        for (const auto& item : way.words) {
            items.insert(items.end(), lists.contains(item) ? 0 : 1, item);
            lists[item].insert(&way);
        }
    }
    loop(scope, items.size(), [&](std::size_t i) {
        const bool is_in_all = lists.at(items[i]).size() == ways.size();
        return scope.branch(is_in_all ? Condition::constant(true) : Condition::opaque("item " + items[i]),
                            [&] { return round(items[i]); });
    });
}

/// Sets the variables after PROPAGATE in the parent scope too.
void propagate(const Command& command, Scope& scope) {
    bool is_named = false;
    for (const auto& argument : command.arguments) {
        if (const auto variable = is_named ? only_text(expand(argument, scope)) : std::nullopt) {
            scope.set(Scope::k_outer + *variable, scope.get(*variable));
        }
        is_named |= argument.is("PROPAGATE");
    }
}

bool has_definition(const Commands& commands) {
    return std::ranges::any_of(commands, [](const Command& one) {
        return is_definition(one) || has_definition(one.body) || has_definition(one.otherwise);
    });
}

std::size_t size_of(const Command& command) {
    constexpr std::size_t k_cost_of_an_argument = 16;
    std::size_t size = 0;
    for (const auto& argument : command.arguments) {
        size += argument.text.size() + k_cost_of_an_argument;
    }
    return size;
}

} // namespace

Binding::Binding(Scope& scope, const Scope::Variables& variables) : m_scope(scope) {
    for (const auto& [name, value] : variables) {
        m_old[name] = scope.get(name);
        scope.set(name, value);
    }
}

Binding::~Binding() {
    for (auto& [name, value] : m_old) {
        m_scope.set(name, std::move(value));
    }
}

bool is_definition(const Command& command) {
    return (command.name == "function" || command.name == "macro") && !command.arguments.empty();
}

const Commands& commands_of(Sources& sources, const std::string& path) {
    return sources.cached(path, [&] {
        const auto text = sources.text_of(path);
        return parse(path.ends_with(".in") ? as_template(text) : text);
    });
}

Value absolute(std::string_view source) {
    return text_value(Disk::path_of(source));
}

std::string state_name(std::string_view kind, std::string_view name) {
    return fmt::format("{}{} {}", Scope::k_global, kind, name);
}

Condition lacks(const Scope& scope, const std::string& state) {
    return Condition::over({scope.get(state)}, [](const auto& data) {
        return Condition::constant(starts_with_hole(data[0].text));
    });
}

void for_each_text(const Value& value, Scope& scope, const std::function<void(const std::string&)>& work) {
    util::Strings texts;
    for (const auto& one : value) {
        util::add_once(texts, one.datum.text);
    }
    for (const auto& text : texts) {
        const auto has_it = [&](const auto& data) { return Condition::constant(data[0].text == text); };
        scope.branch(Condition::over({value}, has_it), [&] {
            work(text);
            return Flow::normal;
        });
    }
}

std::optional<std::string> Reader::locate(const std::string& written, const std::string& folder,
                                          const std::string& from) {
    const auto whole = starts_with_hole(written) ? written : join_paths(folder, written);
    if (std::string_view rest = whole; starts_with_hole(whole)) {
        rest = util::cut(rest, "/").after;
        while (util::consume_prefix(rest, "../")) {
        }
        // A build knows its own folders, so an unknown one is somewhere else on the machine.
        return is_known(rest) && m_context.build == nullptr
                   ? m_context.sources.nearest(std::string(rest), from)
                   : std::nullopt;
    }
    const auto path = m_context.find(whole);
    if (path && m_context.build != nullptr && m_context.sources.is_too_large(*path)) {
        m_context.add_too_large(*path);
    }
    return path && m_context.sources.has(*path) ? path : std::nullopt;
}

void Reader::run_body(const Commands& commands, const std::string& path, Scope& scope) {
    Frame frame = {path, scope};
    scope.enclose([&] { return run(commands, frame); });
    frame.named.add_pairs(m_context.findings);
}

void Reader::run_file(const std::string& path, Scope& scope) {
    if (!util::has(m_open, path)) {
        const ScopedPush opened(m_open, path);
        const Binding place(scope, {{"CMAKE_CURRENT_LIST_DIR", absolute(folder_of(path))},
                                    {"CMAKE_CURRENT_LIST_FILE", absolute(path)}});
        run_body(commands_of(m_context.sources, path), path, scope);
    }
}

void Reader::run_made(Commands commands, Frame& frame) {
    run(has_definition(commands) ? m_made.emplace_back(std::move(commands)) : commands, frame);
}

Flow Reader::run(const Commands& commands, Frame& frame) {
    return m_context.run_sequence(commands, frame.path,
                                  [&](const Command& one) { return run_one(one, frame); });
}

Flow Reader::run_one(const Command& command, Frame& frame) {
    m_context.step_through(command.line, size_of(command));
    if (const auto flow = run_own(command, frame)) {
        return *flow;
    }
    auto& scope = frame.scope;
    const auto& name = command.name;
    const Site site = {frame.path, command.line};
    const auto body = [&] { return run(command.body, frame); };
    if (name == "if") {
        return scope.branch(condition_of(command, scope, *this), body,
                            [&] { return run(command.otherwise, frame); });
    }
    if (name == "while" || name == "block") {
        return name == "while" ? run_while(command, frame) : run_block(command, frame);
    }
    if (const auto flow = flow_after(name); flow != Flow::normal) {
        propagate(command, scope);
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
        const auto defined =
            only_text(expand(command.arguments[0], scope)).value_or(command.arguments[0].text);
        auto& definitions = m_definitions[util::to_lower(defined)];
        std::erase_if(definitions,
                      [&](const auto& old) { return !cross_product(old.ways, scope.ways()).empty(); });
        definitions.push_back({&command, frame.path, scope.ways()});
    } else if (name == "include" || name == "add_subdirectory") {
        for_each_text(expand(command.arguments[0], scope), scope, [&](const std::string& written) {
            name == "include" ? run_include(written, site, scope) : run_subdirectory(written, site, scope);
        });
    } else if (name == "file") {
        run_file_command(command, site, scope);
    } else if (name == "cmake_language") {
        run_language(command, frame);
    } else if (!follow_assignment(command, scope) && name != "message") {
        run_call(command, site, scope);
    }
    if (const auto assigned = name == "set" ? only_text(expand(command.arguments[0], scope)) : std::nullopt) {
        frame.named.note(site, *assigned, scope);
    }
    return Flow::normal;
}

/// Goes round for as long as the condition is sure to hold and what it tests changes, or else once.
Flow Reader::run_while(const Command& command, Frame& frame) {
    constexpr std::size_t k_max_rounds = 1000;
    auto& scope = frame.scope;
    std::vector<Value> before;
    return loop(scope, k_max_rounds, [&](std::size_t round) {
        const auto condition = condition_of(command, scope, *this);
        auto tested = mapped(command.arguments, [&](const auto& argument) {
            return scope.has(argument.text) ? scope.get(argument.text) : expand(argument, scope);
        });
        if (round > 0 && (tested == before || !condition.when_false.empty())) {
            return Flow::break_loop;
        }
        before = std::move(tested);
        const auto flow = scope.branch(condition, [&] { return run(command.body, frame); });
        return condition.when_false.empty() ? flow : std::max(flow, Flow::break_loop);
    });
}

Flow Reader::run_block(const Command& command, Frame& frame) {
    if (command.has("SCOPE_FOR") && !command.has("VARIABLES")) {
        return run(command.body, frame);
    }
    Scope scope(&frame.scope, frame.scope);
    Frame inner = {frame.path, scope};
    const auto flow = run(command.body, inner);
    inner.named.add_pairs(m_context.findings);
    propagate(command, scope);
    frame.scope.take_from(scope);
    return flow;
}

void Reader::run_language(const Command& command, Frame& frame) {
    auto& scope = frame.scope;
    const auto& arguments = command.arguments;
    if (arguments[0].is("EVAL")) {
        const auto pieces = mapped(tail(arguments, 2), [&](const auto& one) { return expand(one, scope); });
        for_each_text(concatenate(pieces), scope, [&](const std::string& code) {
            m_context.step(command.line, code.size() / 8);
            auto commands = parse(code);
            for (auto& one : commands) {
                one.line = command.line;
            }
            run_made(std::move(commands), frame);
        });
    } else if (arguments[0].is("CALL") && arguments.size() > 1) {
        for_each_text(expand(arguments[1], scope), scope, [&](const std::string& name) {
            run_made({{util::to_lower(name), command.line, tail(arguments, 2)}}, frame);
        });
    }
}

void Reader::run_call(const Command& command, const Site& site, Scope& scope) {
    auto& findings = m_context.findings;
    // A recursion ends only if nothing in it is in doubt.
    constexpr std::ptrdiff_t k_max_recursion = 24;
    const auto depth = std::ranges::count(m_open, command.name);
    const bool may_enter =
        depth == 0 || (m_context.build != nullptr && depth < k_max_recursion &&
                       m_context.depth < Nesting::k_max_depth / 2 && is_certain(scope.ways()));
    const bool is_defined =
        m_definitions.contains(command.name) && !is_download_command(command.name) && may_enter;
    if (!is_defined && (command.arguments.empty() || !may_download(command, scope))) {
        return;
    }
    auto ways = expand_all(command.arguments, scope);
    const auto found_before = findings.count();
    const auto unresolved_before = findings.unresolved_count();
    if (is_defined) {
        const auto followed = findings.enter_call(site, all_words(ways));
        const ScopedPush opened(m_open, command.name);
        const auto definitions = m_definitions.at(command.name);
        for (const auto& definition : definitions) {
            for (const auto& way : definitions.size() == 1 ? std::vector<Guard>(1) : definition.ways) {
                scope.under(way, [&] { call(definition, ways, scope); });
            }
        }
    }
    // In a build, a function that was followed to its end may well have chosen to download nothing.
    const bool is_understood =
        is_defined && m_context.build != nullptr && findings.unresolved_count() == unresolved_before;
    // If so, or if it found downloads, the arguments are used only for a checksum that it missed.
    if (is_understood || findings.count() != found_before) {
        const auto lacks_pin = [&](const auto& word) { return findings.lacks_pin(word); };
        std::erase_if(ways, [&](const auto& way) {
            return std::ranges::none_of(way.words, lacks_pin) || std::ranges::none_of(way.words, is_checksum);
        });
    }
    // Of any other command, it is not known whether or when it runs what it is given.
    const auto maybe = findings.assume_maybe_unless(command.name == "execute_process" ||
                                                    command.name == "add_custom_target");
    for (const auto& way : ways) {
        const auto reached = findings.assume(cross_product(scope.ways(), {way.guard}));
        add_call(m_context, site, command.name, way.words, is_defined);
    }
}

void Reader::call(const Definition& definition, const std::vector<Words>& ways, Scope& scope) {
    auto variables = parameters_for(*definition.command, ways);
    variables["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = absolute(folder_of(definition.path));

    // A macro works in its caller's scope.
    Scope inner(&scope, scope);
    auto& used = definition.command->name == "macro" ? scope : inner;
    const Binding binding(used, variables);
    run_body(definition.command->body, definition.path, used);
    scope.take_from(inner);
}

} // namespace mirror::scan::cmake
