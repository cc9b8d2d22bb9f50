#include "conditions.hpp"

#include "arguments.hpp"
#include "regex.hpp"
#include "scanning.hpp"

#include <cstring>
#include <span>

namespace mirror::scan::cmake {
namespace {

std::string_view order_of(const std::string& left, const std::string& right) {
    const int order = strverscmp(left.c_str(), right.c_str());
    if (order == 0) {
        return "EQUAL";
    }
    return order < 0 ? "LESS" : "GREATER";
}

/// Reads the arguments of an `if`, by CMake's order of precedence.
class Test {
public:
    Test(const Command& command, Scope& scope)
        : m_rest(command.arguments), m_scope(scope), m_line(command.line) {}

    Condition any() {
        auto result = all();
        while (skip("OR")) {
            result = either(result, all());
        }
        return result;
    }

private:
    bool skip(std::string_view keyword) {
        const bool found = !m_rest.empty() && m_rest[0].is(keyword);
        m_rest = m_rest.subspan(found ? 1 : 0);
        return found;
    }

    Argument take() {
        auto argument = m_rest.empty() ? Argument{Argument::Form::quoted, {}} : m_rest[0];
        m_rest = m_rest.subspan(m_rest.empty() ? 0 : 1);
        return argument;
    }

    bool at_end_of_term() const {
        return m_rest.empty() || m_rest[0].is("AND") || m_rest[0].is("OR") || m_rest[0].is(")");
    }

    Condition all() {
        auto result = term();
        while (skip("AND")) {
            result = both(result, term());
        }
        return result;
    }

    Condition term() {
        const Nesting nesting(m_depth, m_line);
        if (skip("NOT")) {
            return !term();
        }
        if (skip("(")) {
            auto inner = any();
            skip(")");
            return inner;
        }
        const auto first = take();
        if (at_end_of_term()) {
            return truth_of(first);
        }
        const auto second = take();
        if (!at_end_of_term()) {
            return compare(first, second.text, take());
        }
        return Condition::over({expand(second, m_scope)}, [&](const auto& operand) {
            return first.is("DEFINED") ? is_set(operand[0].text)
                                       : Condition::opaque(first.text + operand[0].text);
        });
    }

    Condition is_set(const std::string& name) const {
        return Condition::over({m_scope.get(name)}, [](const auto& value) {
            return starts_with_hole(value[0].text) ? Condition::opaque(value[0].text)
                                                   : Condition::constant(!value[0].text.empty());
        });
    }

    /// An unquoted word stands for the variable of that name. Where none is set, it may yet be given from
    /// outside.
    Value operand(const Argument& argument, bool may_be_given) const {
        const bool is_name = may_be_given && util::is_word(argument.text, "_-${}") &&
                             !argument.text.ends_with('}') && !util::is_digit(argument.text[0]);
        return combine({expand(argument, m_scope)}, [&](const auto& word) {
            const bool names_variable =
                argument.form == Argument::Form::unquoted && (is_name || m_scope.has(word[0].text));
            return names_variable ? m_scope.get(word[0].text) : value_of(word[0]);
        });
    }

    Condition truth_of(const Argument& argument) const {
        return Condition::over({operand(argument, true)}, [&](const auto& value) {
            const auto text = util::to_lower(value[0].text);
            if (text == hole("win32") || text == hole("apple")) { // At most one of them is set.
                return Condition::of({Assumption::that("the system", text)});
            }
            if (!is_known(text)) {
                return starts_with_hole(text) ? Condition::opaque(value[0].text) : Condition::constant(true);
            }
            // A switch is there to be switched, whatever its default.
            const bool is_switch = util::has({"on", "off", "true", "false", "yes", "no", "0", "1"}, text);
            return is_switch ? Condition::opaque(hole(argument.text))
                             : Condition::constant(!text.empty() && !text.ends_with("notfound"));
        });
    }

    Condition compare(const Argument& left, const std::string& relation, const Argument& right) {
        const std::vector operands = {operand(left, true), relation == "MATCHES"
                                                               ? expand(right, m_scope)
                                                               : operand(right, relation == "IN_LIST")};
        if (relation == "STREQUAL" || relation == "EQUAL" || relation == "VERSION_EQUAL") {
            return Condition::equal(operands[0], operands[1]);
        }
        if (relation == "MATCHES") {
            note_groups(only_text(operands[0]), only_text(operands[1]));
        }
        return Condition::over(operands, [&](const auto& data) {
            const auto& a = data[0].text;
            const auto& b = data[1].text;
            if (!is_known(a + b)) {
                return Condition::opaque(a + relation + b);
            }
            if (relation == "MATCHES") {
                const auto groups = regex_match(b, a);
                return groups ? Condition::constant(!groups->empty()) : Condition::opaque(a + relation + b);
            }
            return Condition::constant(relation == "IN_LIST" ? util::has(elements_of(b), a)
                                                             : util::contains(relation, order_of(a, b)));
        });
    }

    void note_groups(const std::optional<std::string>& text, const std::optional<std::string>& pattern) {
        if (pattern && util::contains(*pattern, "(")) {
            for (auto& [name, value] : match_variables(text ? regex_match(*pattern, *text) : std::nullopt)) {
                m_scope.set(name, text_value(std::move(value)));
            }
        }
    }

    std::span<const Argument> m_rest;
    Scope& m_scope;
    int m_line;
    int m_depth = 0;
};

} // namespace

Condition condition_of(const Command& command, Scope& scope) {
    return Test(command, scope).any();
}

} // namespace mirror::scan::cmake
