#include "interpreter.hpp"

#include <utility>

namespace mirror::scan::python {
namespace {

/// Expands *value or **value into arguments.
void spread(Arguments& arguments, const std::string& stars, const Value& value) {
    if (value.size() != 1 || !value[0].datum.items) {
        arguments.push_back({stars, value});
        return;
    }
    for (const auto& item : *value[0].datum.items) {
        arguments.push_back({item.key, item.value});
    }
}

/// The value of a test, as a number.
Value if_decided(const Condition& condition, const Expression& test) {
    const bool is_decided = condition.when_true.empty() || condition.when_false.empty();
    return is_decided ? number_value(condition.when_true.empty() ? 0 : 1) : hole_value(test.str());
}

} // namespace

Value Interpreter::evaluate(const Expression& expression, Frame& frame) {
    const Nesting nesting(m_context.depth, expression.line);
    m_context.step(expression.line);
    const auto part = [&](std::size_t i) { return evaluate(expression.parts[i], frame); };
    switch (expression.kind) {
    case Expression::Kind::name: // True and False stay holes, since the user may flip a switch.
        return expression.text == "None" ? none_value() : frame.scope.get(expression.text);
    case Expression::Kind::string:
        return text_value(expression.text);
    case Expression::Kind::number:
        return value_of({Datum::Kind::number, expression.text});
    case Expression::Kind::list:
    case Expression::Kind::dict:
        return evaluate_container(expression, frame);
    case Expression::Kind::attribute:
        return evaluate_attribute(expression, frame);
    case Expression::Kind::index:
        return item_of(part(0), part(1), expression.str());
    case Expression::Kind::slice:
        return slice_of(part(0), part(1), part(2), expression.str());
    case Expression::Kind::call:
        return evaluate_call(expression, frame);
    case Expression::Kind::binary:
        return evaluate_binary(expression, frame);
    case Expression::Kind::negation:
        return if_decided(test(expression, frame), expression);
    case Expression::Kind::conditional: {
        // An arm that is not taken may hold a call that downloads.
        const auto condition = test(expression.parts[1], frame);
        const auto arm = [&](const std::vector<Guard>& ways, std::size_t i) {
            const auto reached = m_context.findings.assume(ways);
            return part(i);
        };
        return choose(condition, arm(condition.when_true, 0), arm(condition.when_false, 2));
    }
    case Expression::Kind::lambda:
        return define_lambda(expression, frame);
    case Expression::Kind::comprehension:
        return evaluate_comprehension(expression, frame);
    case Expression::Kind::malformed:
        m_context.findings.add_problem({frame.module.path, expression.line},
                                       "not read: this is not a valid expression");
        break;
    default:
        break;
    }
    auto parts = mapped(expression.parts, [&](const auto& one) { return evaluate(one, frame); });
    return expression.kind == Expression::Kind::format_string ? concatenate(std::move(parts))
                                                              : hole_value(expression.str());
}

Value Interpreter::evaluate_attribute(const Expression& expression, Frame& frame) {
    const auto name = expression.str();
    if (auto known =
            m_context.build != nullptr ? ask_host(m_context.build->settings, name, {}, name) : std::nullopt) {
        return std::move(*known);
    }
    if (frame.scope.has(name)) {
        return frame.scope.get(name);
    }
    return combine({evaluate(expression.parts[0], frame)}, [&](const auto& data) {
        auto self = value_of(data[0]);
        if (expression.text == "parent" && !data[0].items && is_known(data[0].text)) {
            return text_value(folder_of(data[0].text));
        }
        auto value = item_of(self, text_value(expression.text), name);
        if (value.size() == 1 && value[0].datum.kind == Datum::Kind::function &&
            m_functions.at(value[0].datum.text).statement->is_property) {
            value = follow(value, {}, {frame.module.path, expression.line}, frame.scope, self);
        }
        return value.empty() ? hole_value(name) : value;
    });
}

/// `if hashlib.sha256(data).hexdigest() != PIN` is about the one file that has been downloaded before it.
void Interpreter::note_check(const Value& left, const Value& right, Frame& frame) {
    const auto is_digest = [](const std::string& text) {
        return !is_known(text) && mentions(text, {"hexdigest"});
    };
    const auto pin = only_text(may_be(left, is_digest) ? right : may_be(right, is_digest) ? left : Value());
    if (!pin) {
        return;
    }
    const auto downloads =
        m_context.findings.added_since(std::exchange(frame.first_unchecked, m_context.findings.count()));
    if (const auto* file = downloads.size() == 1 ? std::get_if<model::FileEntry>(downloads.data()) : nullptr;
        file != nullptr && file->pins.empty()) {
        m_context.findings.add_pin(file->urls[0].str(), *pin);
    }
}

Value Interpreter::evaluate_container(const Expression& expression, Frame& frame) {
    const bool is_dict = expression.kind == Expression::Kind::dict;
    Arguments fields = is_dict ? Arguments() : evaluate_arguments(expression.parts, frame);
    for (std::size_t i = 0; is_dict && i < expression.parts.size(); i += 2) {
        const auto key = only_text(as_key(evaluate(expression.parts[i], frame)));
        fields.push_back(
            {key.value_or(hole(expression.parts[i].str())), evaluate(expression.parts[i + 1], frame)});
    }
    add_record(m_context.findings, {frame.module.path, expression.line}, fields);
    std::vector<Item> items;
    for (auto& field : fields) {
        items.push_back({std::move(field.keyword), std::move(field.value)});
    }
    return container(is_dict ? Datum::Kind::dict : Datum::Kind::list, std::move(items));
}

Value Interpreter::evaluate_comprehension(const Expression& expression, Frame& frame) {
    const auto source = evaluate(expression.parts[2], frame);
    return combine({source}, [&](const auto& data) {
        Scope scope(&frame.scope, frame.scope);
        Frame inner = {frame.module, scope, false};
        std::vector<Item> items;
        for_each(expression.parts[1], value_of(data[0]), inner, [&] {
            const bool is_dropped =
                std::any_of(expression.parts.begin() + 3, expression.parts.end(),
                            [&](const auto& filter) { return test(filter, inner).when_true.empty(); });
            if (!is_dropped) {
                items.push_back({{}, evaluate(expression.parts[0], inner)});
            }
            return Flow::normal;
        });
        return container(Datum::Kind::list, std::move(items));
    });
}

Value Interpreter::evaluate_binary(const Expression& expression, Frame& frame) {
    if (expression.text == "==" || expression.text == "in") {
        return if_decided(test(expression, frame), expression);
    }
    const auto left = evaluate(expression.parts[0], frame);
    const auto right = evaluate(expression.parts[1], frame);
    if (expression.text == "or" || expression.text == "and") {
        return choose(expression.text == "or" ? truth_of(left) : !truth_of(left), left, right);
    }
    return apply_operator(expression.text, left, right, expression.str());
}

Arguments Interpreter::evaluate_arguments(std::span<const Expression> expressions, Frame& frame) {
    Arguments arguments;
    for (const auto& expression : expressions) {
        const bool is_named = expression.kind == Expression::Kind::keyword;
        const auto& given = is_named ? expression.parts[0] : expression;
        if (is_named && expression.text.starts_with('*')) {
            spread(arguments, expression.text, evaluate(given, frame));
        } else {
            const bool is_variable =
                given.kind == Expression::Kind::name || given.kind == Expression::Kind::attribute;
            arguments.push_back(
                {is_named ? expression.text : "", evaluate(given, frame), is_variable ? given.text : ""});
        }
    }
    return arguments;
}

Condition Interpreter::compare(const Expression& equality, bool is_check, Frame& frame) {
    const auto left = evaluate(equality.parts[0], frame);
    const auto right = evaluate(equality.parts[1], frame);
    if (is_check) {
        note_check(left, right, frame);
    }
    auto* settings = m_context.settings();
    return Condition::equal(settings != nullptr ? settings->tested(left, {}) : left, right);
}

Condition Interpreter::test(const Expression& expression, Frame& frame) {
    const auto& parts = expression.parts;
    if (expression.kind == Expression::Kind::negation) {
        const bool is_inequality = parts[0].kind == Expression::Kind::binary && parts[0].text == "==";
        return !(is_inequality ? compare(parts[0], true, frame) : test(parts[0], frame));
    }
    const auto symbol = expression.kind == Expression::Kind::binary ? expression.text : "";
    if (symbol == "and" || symbol == "or") {
        return (symbol == "and" ? both : either)(test(parts[0], frame), test(parts[1], frame));
    }
    if (symbol == "==") {
        return compare(expression, false, frame);
    }
    if (symbol == "in") {
        return is_in(evaluate(parts[0], frame), evaluate(parts[1], frame), expression.str());
    }
    // Each variable that holds True or False is a separate switch.
    return truth_of(combine({evaluate(expression, frame)}, [&](const auto& data) {
        return data[0].text == hole("True") || data[0].text == hole("False") ? hole_value(expression.str())
                                                                             : value_of(data[0]);
    }));
}

} // namespace mirror::scan::python
