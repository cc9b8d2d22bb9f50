#include "interpreter.hpp"

#include <utility>

namespace mirror::scan::python {
namespace {

void capture(const Expression& expression, const Scope& scope, Scope::Variables& captured) {
    if (expression.kind == Expression::Kind::name && scope.has(expression.text)) {
        captured[expression.text] = scope.get(expression.text);
    }
    for (const auto& part : expression.parts) {
        capture(part, scope, captured);
    }
}

bool is_function(const Alternative& one) {
    return one.datum.kind == Datum::Kind::function;
}

bool passes_function(const Arguments& arguments) {
    return std::ranges::any_of(arguments,
                               [](const auto& one) { return std::ranges::any_of(one.value, is_function); });
}

} // namespace

const Value* find_argument(const Arguments& arguments, std::string_view keyword) {
    const auto found = std::ranges::find(arguments, keyword, &Argument::keyword);
    return found != arguments.end() ? &found->value : nullptr;
}

Value Interpreter::define_lambda(const Expression& expression, Frame& frame) {
    const auto [defined, is_new] =
        m_lambdas.try_emplace(&expression, Statement{Statement::Kind::function, expression.line});
    auto& statement = defined->second;
    if (is_new) {
        statement.expressions = tail(expression.parts, 1);
        statement.body = {{Statement::Kind::jump, expression.line, "return", {expression.parts[0]}}};
    }
    const auto name = "lambda " + std::to_string(m_functions.size());
    auto& function = m_functions.emplace(name, Function{&statement, &frame.module}).first->second;
    capture(expression.parts[0], frame.scope, function.captured);
    return value_of({Datum::Kind::function, name});
}

Value Interpreter::call(const Function& function, const Arguments& arguments, const Scope& caller,
                        Value& self) {
    Scope scope(&function.module->scope, caller);
    Frame frame = {*function.module, scope, m_context.build != nullptr};
    for (const auto& [name, value] : function.captured) {
        scope.set(name, value);
    }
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
        } else if (is_self(parameter) && !self.empty()) {
            scope.set(name, self);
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
    frame.named.add_pairs(m_context.findings);
    if (self.size() == 1 && self[0].datum.kind == Datum::Kind::dict) {
        auto items = *self[0].datum.items;
        for (const auto& [name, value] : scope.own()) {
            if (std::string_view attribute = name; util::consume_prefix(attribute, "self.")) {
                items.push_back({std::string(attribute), value});
            }
        }
        self = container(Datum::Kind::dict, std::move(items));
    }
    return bounded(std::move(frame.returned), function.statement->name);
}

Value Interpreter::construct(const Datum& type, const Arguments& arguments, const Site& site,
                             const Scope& caller) {
    auto self = value_of(type);
    if (const auto* constructor = find_item(type, "__init__")) {
        follow(*constructor, arguments, site, caller, self);
        return self.size() == 1 && self[0].datum == type ? Value() : self;
    }
    const auto names = util::words(only_text(*find_item(type, k_fields)).value_or(""));
    auto fields = arguments;
    auto items = *type.items;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        fields[i].keyword = fields[i].keyword.empty() && i < names.size() ? names[i] : fields[i].keyword;
        items.push_back({fields[i].keyword, fields[i].value});
    }
    add_record(m_context.findings, site, fields);
    return container(Datum::Kind::dict, std::move(items));
}

/// Goes by names alone, so it errs towards true.
bool Interpreter::may_lead_to_download(const Statement& function, std::set<const Statement*>& seen) {
    constexpr std::size_t k_max_seen = 100;
    if (!seen.insert(&function).second || seen.size() > k_max_seen) {
        return seen.size() > k_max_seen;
    }
    return function.mentions_url || std::ranges::any_of(function.calls, [&](const std::string& name) {
               const auto [first, last] = m_functions_by_name.equal_range(name);
               return name == "import" || name == "setup" || runs_program(name) ||
                      std::any_of(first, last,
                                  [&](const auto& one) { return may_lead_to_download(*one.second, seen); });
           });
}

Value Interpreter::follow(const Value& target, const Arguments& arguments, const Site& site,
                          const Scope& caller, Value& self) {
    const std::size_t max_call_depth = m_context.build != nullptr ? 12 : 6;
    if (target.size() == 1 && find_item(target[0].datum, k_fields) != nullptr && self.empty()) {
        return construct(target[0].datum, arguments, site, caller);
    }
    Value results;
    for (const auto& [guard, datum] : filtered(target, is_function)) {
        const auto& function = m_functions.at(datum.text);
        const auto& statement = *function.statement;
        auto passed = urls_among(arguments);
        std::set<const Statement*> seen;
        const bool is_worth_following =
            is_starlark(site.path) || statement.mentions_url || !passed.empty() ||
            statement.body.size() == 1 || statement.is_property || !function.bound.empty() ||
            passes_function(arguments) ||
            (m_context.build != nullptr &&
             (statement.name == "__init__" || may_lead_to_download(statement, seen)));
        if (!is_worth_following || util::has(m_open_functions, datum.text) ||
            m_open_functions.size() >= max_call_depth) {
            return {};
        }
        for (const auto& argument : arguments) {
            for (const auto& one : argument.value) {
                passed.emplace_back(leading_hole(one.datum.text));
            }
        }
        const ScopedPush opened(m_open_functions, datum.text);
        const auto followed = m_context.findings.enter_call(site, passed);
        const auto reached = m_context.findings.assume({guard});
        auto all = function.bound;
        append(all, arguments);
        add_under(results, call(function, all, caller, self), guard);
    }
    return results;
}

std::optional<Value> Interpreter::call_with_function(std::string_view name, const Arguments& arguments,
                                                     const Site& site, Frame& frame) {
    if (arguments.empty() || arguments[0].value.size() != 1 || !is_function(arguments[0].value[0])) {
        return std::nullopt;
    }
    const auto& target = arguments[0].value;
    Value self;
    if (name == "partial") {
        auto function = m_functions.at(target[0].datum.text);
        append(function.bound, tail(arguments, 1));
        const auto key = "partial " + std::to_string(m_functions.size());
        m_functions.emplace(key, std::move(function));
        return value_of({Datum::Kind::function, key});
    }
    if (name == "submit") {
        follow(target, tail(arguments, 1), site, frame.scope, self);
    } else if (mentions(name, {"map"}) && arguments.size() == 2) {
        const Expression item(Expression::Kind::name, "an item", site.line);
        for_each(item, arguments[1].value, frame, [&] {
            follow(target, {{{}, frame.scope.get(item.text)}}, site, frame.scope, self);
            return Flow::normal;
        });
    }
    return std::nullopt;
}

std::optional<Value> Interpreter::call_known(const Expression& call, const Value& object,
                                             const Arguments& arguments, Frame& frame) {
    const Site site = {frame.module.path, call.line};
    const auto name = call.parts[0].str();
    if (is_starlark(site.path)) {
        return call_bazel(name, arguments, site, frame);
    }
    if (auto* settings = m_context.settings()) {
        if (auto answer = ask_host(*settings, name, arguments, call.str())) {
            return answer;
        }
    }
    auto data = read_file(m_context, site, name, object, arguments);
    return data ? data : call_with_function(call.parts[0].text, arguments, site, frame);
}

Value Interpreter::evaluate_call(const Expression& expression, Frame& frame) {
    auto& findings = m_context.findings;
    const Site site = {frame.module.path, expression.line};
    const auto& callee = expression.parts[0];
    const auto name = callee.str();
    const bool is_method = callee.kind == Expression::Kind::attribute;
    const auto object = is_method ? evaluate(callee.parts[0], frame) : Value();
    const auto target = is_method ? item_of(object, text_value(callee.text), {}) : evaluate(callee, frame);
    const auto arguments = evaluate_arguments(std::span(expression.parts).subspan(1), frame);

    const bool is_bazel = is_starlark(site.path);
    if (auto known = call_known(expression, object, arguments, frame)) {
        return std::move(*known);
    }
    if (mentions(callee.text, {"extract", "unpack"})) { // A later checksum may be that of a member.
        frame.first_unchecked = findings.count();
    }
    if ((name == "setup" || name.ends_with(".setup")) && last_segment(site.path) == "setup.py") {
        add_setup(arguments, site, frame);
    }

    const auto count_before = findings.count();
    const auto found_before = findings.resolved().size();
    const auto unresolved_before = findings.unresolved_count();
    const bool is_instance = object.size() == 1 && find_item(object[0].datum, k_fields) != nullptr;
    auto self = is_instance ? object : Value();
    auto result = follow(target, arguments, site, frame.scope, self);
    // If the function extended the URL that it was given, a checksum argument is not for that URL.
    const auto found = std::span(findings.resolved()).subspan(found_before);
    if (found.empty() || std::ranges::find_first_of(found, urls_among(arguments)) != found.end()) {
        // A row that is being made is no download yet.
        const bool is_row = target.size() == 1 && find_item(target[0].datum, k_fields) != nullptr &&
                            !result.empty() && findings.unresolved_count() == unresolved_before;
        const auto reached = findings.assume(is_row ? std::vector<Guard>() : frame.scope.ways());
        // Bazel fetches only what a target needs, and a function may have had a reason to download nothing.
        const auto maybe =
            findings.assume_maybe_unless(!is_bazel && std::ranges::none_of(target, is_function));
        add_call(m_context, site, name, arguments, is_bazel);
    }
    if (is_bazel) {
        note_repository(arguments, site, count_before);
    }
    if (!result.empty()) {
        return result;
    }
    if (is_method) {
        const auto variable = callee.parts[0].str();
        if (auto changed = changed_by_method(object, callee.text, arguments, variable)) {
            frame.scope.set(variable, std::move(*changed));
        }
    }
    const bool has_object = may_be(
        object, [](const auto& text) { return !starts_with_hole(text) || starts_with_parameter(text); });
    return has_object ? call_method(object, callee.text, arguments, expression.str())
                      : call_builtin(name, arguments, expression.str());
}

} // namespace mirror::scan::python
