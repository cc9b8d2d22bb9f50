#include "interpreter.hpp"

#include <utility>

namespace mirror::scan::python {
namespace {

bool is_plain_text(const Value& value) {
    return value.size() == 1 && value[0].datum.kind == Datum::Kind::text &&
           !only_text(value).value_or("").empty();
}

} // namespace

bool is_self(const Expression& parameter) {
    return parameter.text == "self" || parameter.text == "cls";
}

std::string without_stars(const std::string& name) {
    return name.substr(std::min(name.find_first_not_of('*'), name.size()));
}

Value as_dict(const Scope& scope, std::vector<Item> inherited) {
    for (const auto& [name, value] : scope.own()) {
        inherited.push_back({name, value});
    }
    return container(Datum::Kind::dict, std::move(inherited));
}

Flow Interpreter::run(const Statements& statements, Frame& frame) {
    frame.first_unchecked = std::min(frame.first_unchecked, m_context.findings.count());
    return m_context.run_sequence(statements, frame.module.path,
                                  [&](const Statement& one) { return run(one, frame); });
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
        if (m_functions.emplace(name, Function{&statement, &frame.module}).second) {
            m_functions_by_name.emplace(statement.name, &statement);
        }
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
        } else if (statement.name == "return" && m_context.build != nullptr) {
            break; // What follows a `raise` is not in doubt for that: a build that works does not fail.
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
    const auto field_name = [](const auto& one) {
        return one.kind == Statement::Kind::assignment ? one.name : "";
    };
    inherited.push_back({k_fields, text_value(util::join(mapped(statement.body, field_name), " "))});
    const auto type = as_dict(scope, std::move(inherited));
    frame.scope.set(statement.name, type);
    for (const auto& method : std::exchange(body.functions, {})) {
        frame.functions.emplace_back(method.first, method.second.empty() ? type : method.second);
    }
    finish(body);
}

/// Most functions have no caller that can be followed, so outside a build each is read by itself, with its
/// defaults.
void Interpreter::finish(Frame& frame) {
    if (!frame.is_first_reading) {
        return;
    }
    frame.named.add_pairs(m_context.findings);
    if (m_context.build != nullptr) {
        return;
    }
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
        const auto key = only_text(as_key(evaluate(target.parts[1], frame)));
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
    const bool may_change = m_context.build != nullptr && &frame.scope == &frame.module.scope &&
                            util::has(frame.module.globals, name);
    frame.scope.set(name, may_change ? choose(Condition::opaque("global " + name), value, hole_value(name))
                                     : value);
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

} // namespace mirror::scan::python
