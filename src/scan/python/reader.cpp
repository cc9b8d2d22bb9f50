#include "interpreter.hpp"

#include <utility>

namespace mirror::scan {
namespace python {
namespace {

bool is_self(const Expression& parameter) {
    return parameter.text == "self" || parameter.text == "cls";
}

bool is_plain_text(const Value& value) {
    return value.size() == 1 && value[0].datum.kind == Datum::Kind::text &&
           !only_text(value).value_or("").empty();
}

std::string without_stars(const std::string& name) {
    return name.substr(std::min(name.find_first_not_of('*'), name.size()));
}

/// The variables of a module or a class, after any `inherited` items.
Value as_dict(const Scope& scope, std::vector<Item> inherited = {}) {
    for (const auto& [name, value] : scope.own()) {
        inherited.push_back({name, value});
    }
    return container(Datum::Kind::dict, std::move(inherited));
}

} // namespace

void Interpreter::read(const std::string& path) {
    if (!m_modules.contains(path)) {
        m_context.try_reading(path, [&] {
            if (const auto lines = tokenize(m_context.text_of(path));
                is_starlark(path) || mentions_url(lines)) {
                load(path, lines);
            }
        });
    }
}

Interpreter::Module& Interpreter::load(const std::string& path, const std::vector<Line>& lines) {
    auto& module = m_modules.emplace(path, Module{path}).first->second;
    const ScopedPush opened(m_open_modules, path);
    m_context.try_reading(path, [&] {
        module.statements = parse(lines);
        Frame frame = {module, module.scope, true};
        module.scope.enclose([&] { return run(module.statements, frame); });
        finish(frame);
    });
    return module;
}

/// `name` is a dotted name or a Bazel label.
const Interpreter::Module* Interpreter::find_module(const std::string& name, const std::string& from) {
    std::optional<std::string> path;
    if (name.ends_with(".bzl")) {
        const auto label = util::cut(name, "//");
        const auto relative =
            join_paths("", "./" + util::replace_all(label.found ? label.after : name, ":", "/"));
        path = label.found ? m_context.nearest(relative, from) : join_paths(folder_of(from), relative);
    } else {
        const auto dots = std::min(name.find_first_not_of('.'), name.size());
        auto stem = util::replace_all(name.substr(dots), ".", "/");
        for (std::size_t i = 0; i < dots; ++i) {
            stem = join_paths(i + 1 < dots ? ".." : folder_of(from), stem);
        }
        path = m_context.nearest(stem + ".py", from);
        path = path ? path : m_context.nearest(stem + "/__init__.py", from);
    }
    if (path && m_modules.contains(*path)) {
        return &m_modules.at(*path);
    }
    // Python's import chains are long, but the definition of a download is rarely far away.
    const std::size_t deepest = is_starlark(from) ? 10 : 3;
    const bool can_load = path && m_context.tree.paths.contains(*path) && m_open_modules.size() < deepest;
    return can_load ? &load(*path, tokenize(m_context.text_of(*path))) : nullptr;
}

void Interpreter::run_import(const Statement& statement, Frame& frame) {
    const auto* module = find_module(statement.name, frame.module.path);
    for (const auto& renaming : statement.expressions) {
        const auto& original = renaming.parts[0].text;
        if (module != nullptr && original == "*") {
            for (const auto& [name, value] : Scope::Variables(module->scope.own())) {
                frame.scope.set(name, value);
            }
        } else if (module != nullptr && original.empty()) {
            frame.scope.set(renaming.text, as_dict(module->scope));
        } else if (module != nullptr && module->scope.has(original)) {
            frame.scope.set(renaming.text, module->scope.get(original));
        } else if (!is_starlark(frame.module.path)) { // The name may be a module of that package.
            const auto whole = statement.name + (statement.name.ends_with('.') ? "" : ".") + original;
            if (const auto* inner = find_module(whole, frame.module.path)) {
                frame.scope.set(renaming.text, as_dict(inner->scope));
            }
        }
    }
}

Flow Interpreter::run(const Statements& statements, Frame& frame) {
    return m_context.run_sequence(statements, [&](const Statement& one) { return run(one, frame); });
}

Flow Interpreter::run(const Statement& statement, Frame& frame) {
    const auto& expressions = statement.expressions;
    const auto body = [&] { return run(statement.body, frame); };
    switch (statement.kind) {
    case Statement::Kind::assignment:
        if (!expressions.empty()) {
            const auto value = evaluate(expressions.back(), frame);
            std::for_each(expressions.begin(), expressions.end() - 1,
                          [&](const auto& target) { assign(target, value, frame); });
        }
        break;
    case Statement::Kind::test:
        return frame.scope.branch(test(expressions[0], frame), body,
                                  [&] { return run(statement.otherwise, frame); });
    case Statement::Kind::loop:
        return for_each(expressions[0], evaluate(expressions[1], frame), frame, body);
    case Statement::Kind::block:
        return body();
    case Statement::Kind::function: {
        const auto name = Site{frame.module.path, statement.line}.str();
        m_functions.emplace(name, Function{&statement, &frame.module});
        frame.scope.set(statement.name, value_of({Datum::Kind::function, name}));
        frame.functions.emplace_back(&statement, Value());
        break;
    }
    case Statement::Kind::type:
        run_class(statement, frame);
        break;
    case Statement::Kind::import:
        run_import(statement, frame);
        break;
    case Statement::Kind::jump:
        if (!expressions.empty()) {
            add_under(frame.returned, frame.scope.guarded(evaluate(expressions[0], frame)), {});
        }
        return flow_after(statement.name);
    }
    return Flow::normal;
}

/// A class is a dict of what it and its bases set.
void Interpreter::run_class(const Statement& statement, Frame& frame) {
    std::vector<Item> inherited;
    for (const auto& base : statement.expressions) {
        if (const auto value = evaluate(base, frame);
            value.size() == 1 && value[0].datum.kind == Datum::Kind::dict) {
            inherited.insert(inherited.begin(), value[0].datum.items->begin(), value[0].datum.items->end());
        }
    }
    Scope scope(&frame.scope, frame.scope);
    Frame body = {frame.module, scope, frame.is_first_reading};
    run(statement.body, body);
    const auto type = as_dict(scope, std::move(inherited));
    frame.scope.set(statement.name, type);
    for (const auto& method : std::exchange(body.functions, {})) {
        frame.functions.emplace_back(method.first, method.second.empty() ? type : method.second);
    }
    finish(body);
}

/// Most functions have no caller that can be followed, so each is read by itself, with its defaults.
void Interpreter::finish(Frame& frame) {
    if (!frame.is_first_reading) {
        return;
    }
    frame.named.add_pairs(m_context.findings);
    Scope::Variables attributes;
    Value owner;
    for (const auto& [function, type] : frame.functions) {
        if (std::exchange(owner, type) != type) {
            attributes.clear();
        }
        auto own = read_uncalled(*function, type, attributes, frame);
        if (function->name == "__init__") {
            attributes = std::move(own);
        }
    }
}

/// `attributes` are what the class's constructor set on self. Returns what this function sets on self.
Scope::Variables Interpreter::read_uncalled(const Statement& function, const Value& type,
                                            const Scope::Variables& attributes, Frame& outer) {
    Scope scope(&outer.scope, {});
    for (const auto& [name, value] : attributes) {
        scope.set(name, value);
    }
    for (const auto& parameter : function.expressions) {
        const auto name = without_stars(parameter.text);
        const auto fallback = parameter.parts.empty() ? Value() : evaluate(parameter.parts[0], outer);
        if (is_self(parameter) && !type.empty()) {
            scope.set(name, type);
        } else {
            scope.set(name, is_plain_text(fallback) ? fallback : text_value(parameter_hole(name)));
        }
    }
    const Nesting nesting(m_context.depth, function.line);
    Frame frame = {outer.module, scope, true};
    scope.enclose([&] { return run(function.body, frame); });
    finish(frame);
    auto given = scope.own();
    std::erase_if(
        given, [](const auto& one) { return !one.first.starts_with("self.") || !is_plain_text(one.second); });
    return given;
}

void Interpreter::assign(const Expression& target, const Value& value, Frame& frame) {
    if (target.kind == Expression::Kind::list) {
        for (std::size_t i = 0; i < target.parts.size(); ++i) {
            assign(target.parts[i], item_of(value, number_value(i), target.parts[i].str()), frame);
        }
        return;
    }
    if (target.kind == Expression::Kind::index) {
        const auto key = only_text(evaluate(target.parts[1], frame));
        const auto name = target.parts[0].str();
        const auto with_item = [&](const auto& old) {
            auto items = old[0].items ? *old[0].items : std::vector<Item>();
            items.push_back({key.value_or(""), value});
            return key && old[0].kind == Datum::Kind::dict ? container(Datum::Kind::dict, std::move(items))
                                                           : text_value(derived_hole(old[0].text, name));
        };
        frame.scope.set(name, combine({evaluate(target.parts[0], frame)}, with_item));
        return;
    }
    const auto name = target.str();
    frame.scope.set(name, value);
    if (frame.is_first_reading) {
        frame.named.note({frame.module.path, target.line}, name, frame.scope);
    }
}

Flow Interpreter::for_each(const Expression& target, const Value& source, Frame& frame,
                           const Scope::Block& round) {
    auto flow = Flow::normal;
    for (const auto& [guard, datum] : source) {
        const auto items = datum.items
                               ? *datum.items
                               : std::vector<Item>{{{}, text_value(derived_hole(datum.text, target.str()))}};
        const bool has_keys = datum.kind == Datum::Kind::dict;
        const auto happens =
            datum.items ? Condition::of(guard) : both(Condition::of(guard), Condition::opaque(datum.text));
        flow = frame.scope.branch(happens, [&] {
            return loop(frame.scope, items.size(), [&](std::size_t i) {
                assign(target, has_keys ? text_value(items[i].key) : items[i].value, frame);
                return round();
            });
        });
    }
    return source.size() == 1 ? flow : Flow::normal;
}

Value Interpreter::call(const Function& function, const Arguments& arguments, const Scope& caller) {
    Scope scope(&function.module->scope, caller);
    Frame frame = {*function.module, scope, false};
    std::vector<Item> positional;
    std::vector<Item> named;
    for (const auto& argument : arguments) {
        (argument.keyword.empty() ? positional : named).push_back({argument.keyword, argument.value});
    }
    const bool has_unknown_ones =
        std::erase_if(named, [](const auto& item) { return item.key.starts_with('*'); }) > 0;
    for (const auto& parameter : function.statement->expressions) {
        const auto name = without_stars(parameter.text);
        const auto given = std::ranges::find(named, name, &Item::key);
        if (name != parameter.text) {
            scope.set(name, parameter.text.starts_with("**")
                                ? container(Datum::Kind::dict, named)
                                : container(Datum::Kind::list, std::exchange(positional, {})));
        } else if (given != named.end()) {
            scope.set(name, given->value);
            named.erase(given);
        } else if (!positional.empty() && !is_self(parameter)) {
            scope.set(name, positional[0].value);
            positional.erase(positional.begin());
        } else {
            scope.set(name, parameter.parts.empty() || has_unknown_ones
                                ? text_value(parameter_hole(name))
                                : evaluate(parameter.parts[0], frame));
        }
    }
    run(function.statement->body, frame);
    return bounded(std::move(frame.returned), function.statement->name);
}

} // namespace python

bool is_starlark(std::string_view path) {
    const auto name = path.substr(path.rfind('/') + 1);
    return name.ends_with(".bzl") || name.starts_with("WORKSPACE") || name.ends_with("MODULE.bazel");
}

void read_python(Context& context, const util::Strings& paths) {
    python::Interpreter interpreter(context);
    for (const auto& path : paths) {
        interpreter.read(path);
    }
}

} // namespace mirror::scan
