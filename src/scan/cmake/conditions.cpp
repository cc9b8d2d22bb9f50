#include "commands.hpp"

#include <cstring>
#include <span>
#include <utility>

namespace mirror::scan::cmake {
namespace {

std::string_view order_of(const std::string& left, const std::string& right) {
    const int order = strverscmp(left.c_str(), right.c_str());
    if (order == 0) {
        return "EQUAL";
    }
    return order < 0 ? "LESS" : "GREATER";
}

/// A version without the zeros at its end, which make no difference.
Value short_version(Value value) {
    for (auto& one : value) {
        while (one.datum.text.ends_with(".0")) {
            one.datum.text.resize(one.datum.text.size() - 2);
        }
    }
    return value;
}

bool is_fatal(const Command& command) {
    return command.name == "message" && command.has("FATAL_ERROR");
}

bool is_constant(const std::string& word) {
    return as_switch(word) || util::parse_number(word) || word.empty() || word.ends_with("NOTFOUND");
}

bool is_true(const std::string& text) {
    return as_switch(text).value_or(!text.empty() && !text.ends_with("NOTFOUND") &&
                                    util::to_lower(text) != "ignore");
}

/// Reads the arguments of an `if`, by CMake's order of precedence.
class ConditionParser {
public:
    ConditionParser(const Command& command, Scope& scope, Facts& facts)
        : m_rest(command.arguments), m_scope(scope), m_facts(facts), m_line(command.line),
          m_refuses_a_match(!command.has("NOT") && std::ranges::any_of(command.body, is_fatal)) {}

    Condition any() {
        auto result = all();
        while (skip("OR")) {
            result = either(result, unless(result.when_false.empty(), &ConditionParser::all));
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
            result = both(result, unless(result.when_true.empty(), &ConditionParser::term));
        }
        return result;
    }

    /// Parses on. If the outcome `is_decided`, nothing in this part matters.
    Condition unless(bool is_decided, Condition (ConditionParser::*parse)()) {
        const bool before = std::exchange(m_is_moot, m_is_moot || is_decided);
        auto result = (this->*parse)();
        m_is_moot = before;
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
            return m_scope.settings() != nullptr ? truth_in_build(first) : truth_of(first);
        }
        const auto second = take();
        if (!at_end_of_term()) {
            return compare(first, second.text, take());
        }
        return Condition::over({expand(second, m_scope)}, [&](const auto& operand) {
            if (m_is_moot) {
                return Condition::constant(false);
            }
            return first.is("DEFINED") ? is_set(operand[0].text)
                                       : m_facts.ask(first.text, operand[0].text, m_scope);
        });
    }

    Condition is_set(std::string_view name) const {
        const bool is_cached = util::consume_prefix(name, "CACHE{") && util::consume_suffix(name, "}");
        auto* settings = m_scope.settings();
        const auto value = m_scope.get(is_cached && settings != nullptr ? Scope::k_global + std::string(name)
                                                                        : std::string(name));
        if (only_text(m_scope.get(empty_marker(name))) == "empty") {
            return Condition::constant(true);
        }
        return Condition::over({settings != nullptr ? settings->tested(value) : value}, [](const auto& data) {
            return starts_with_hole(data[0].text) ? Condition::opaque(data[0].text)
                                                  : Condition::constant(!data[0].text.empty());
        });
    }

    /// In a build, `value` without what is unset. If the argument names an option, notes that it would pass
    /// with the value `wanted`, or else with the other value of a switch.
    Value tested(const Argument& argument, const Value& value,
                 const std::optional<std::string>& wanted) const {
        auto* settings = m_scope.settings();
        if (settings == nullptr) {
            return value;
        }
        std::string_view name = argument.text;
        if (util::consume_prefix(name, "${")) {
            util::consume_suffix(name, "}");
        }
        const auto now = only_text(settings->tested(value, std::nullopt));
        const bool is_option =
            now && wanted && !m_is_moot && m_scope.has(Scope::k_global + std::string(name));
        if (const auto other = is_option && *wanted == "ON" ? flipped(now->empty() ? "OFF" : *now) : wanted;
            is_option && other && other != now) {
            settings->note_option(std::string(name), *other);
        }
        return settings->tested(value, m_is_moot ? std::nullopt : wanted);
    }

    Condition truth_in_build(const Argument& argument) const {
        const bool is_unquoted = argument.form == Argument::Form::unquoted;
        return Condition::over({expand(argument, m_scope)}, [&](const auto& word) {
            const auto& text = word[0].text;
            if (is_unquoted && util::contains(text, ";")) {
                return whole_condition(elements_of(text));
            }
            const auto value = !is_known(text) || is_constant(text) ? value_of(word[0])
                               : is_unquoted                        ? m_scope.get(text)
                                                                    : text_value("");
            return Condition::over({tested(argument, value, "ON")}, [](const auto& data) {
                const auto& found = data[0].text;
                return starts_with_hole(found) ? Condition::opaque(found)
                                               : Condition::constant(is_true(found));
            });
        });
    }

    /// A variable may hold a list that is a condition by itself.
    Condition whole_condition(const util::Strings& words) const {
        const auto as_argument = [](const auto& word) {
            return Argument{util::contains(word, "$") ? Argument::Form::bracket : Argument::Form::unquoted,
                            word};
        };
        const Command test = {"if", m_line, mapped(words, as_argument)};
        ConditionParser parser(test, m_scope, m_facts);
        parser.m_depth = m_depth;
        parser.m_is_moot = m_is_moot;
        return parser.any();
    }

    /// An unquoted word means the variable of that name. With `may_be_given`, this holds even for an unset
    /// variable, since it may be given from outside.
    Value operand(const Argument& argument, bool may_be_given) const {
        const bool is_name = may_be_given && util::is_word(argument.text, "_-${}") &&
                             !argument.text.ends_with('}') && !util::is_digit(argument.text[0]);
        return combine({expand(argument, m_scope)}, [&](const auto& word) {
            const bool names_variable =
                argument.form == Argument::Form::unquoted && (is_name || m_scope.has(word[0].text));
            return names_variable && !is_constant(word[0].text) ? m_scope.get(word[0].text)
                                                                : value_of(word[0]);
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
            // The user can flip a switch, so its default decides nothing.
            const bool is_switch = util::has({"on", "off", "true", "false", "yes", "no", "0", "1"}, text);
            return is_switch ? Condition::opaque(hole(argument.text))
                             : Condition::constant(!text.empty() && !text.ends_with("notfound"));
        });
    }

    Condition compare(const Argument& left, const std::string& relation, const Argument& right) {
        const auto second =
            relation == "MATCHES" ? expand(right, m_scope) : operand(right, relation == "IN_LIST");
        const bool is_equality = relation == "STREQUAL" || relation == "EQUAL" || relation == "VERSION_EQUAL";
        // CMake takes an unset variable's name for its value.
        auto first = operand(left, true);
        const bool is_word = is_equality && first.size() == 1 && first[0].datum.text == unset_hole(left.text);
        first = tested(left, first, is_equality || relation == "MATCHES" ? only_text(second) : std::nullopt);
        std::vector operands = {is_word && only_text(second) != "" ? text_value(left.text) : first,
                                tested(right, second, std::nullopt)};
        if (relation.starts_with("VERSION_")) {
            operands = mapped(operands, short_version);
        }
        if ((is_equality || relation == "MATCHES") && !m_refuses_a_match) {
            m_facts.note_comparison(operands[0], operands[1]);
        }
        if (is_equality) {
            return Condition::equal(operands[0], operands[1]);
        }
        if (relation == "MATCHES") {
            note_groups(only_text(operands[0]), only_text(operands[1]));
        }
        return Condition::over(operands, [&](const auto& data) {
            const auto& a = data[0].text;
            const auto& b = data[1].text;
            if (a == hole("CMAKE_VERSION")) { // It is most likely recent.
                const auto is_older = Condition::unlikely(a + b);
                return util::contains(relation, "LESS") ? is_older : !is_older;
            }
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
    Facts& m_facts;
    int m_line;
    /// A checksum in such a test is that of a bad file.
    bool m_refuses_a_match;
    bool m_is_moot = false;
    int m_depth = 0;
};

} // namespace

std::string empty_marker(std::string_view name) {
    return "is empty " + std::string(name);
}

Condition condition_of(const Command& command, Scope& scope, Facts& facts) {
    return ConditionParser(command, scope, facts).any();
}

} // namespace mirror::scan::cmake
