#include "commands.hpp"

// Unlike std::regex, Boost's does not recurse, and gives up on patterns that take exponential time.
#include <boost/regex.hpp>
#include <fmt/core.h>

#include <cstring>
#include <span>
#include <utility>

namespace mirror::scan::cmake {
namespace {

using Form = Argument::Form;

/// Reads to the end, or with a `depth` to the brace that closes a variable's name.
Value expand_from(Cursor& cursor, const Scope& scope, int depth) {
    constexpr int k_max_depth = 16;
    std::vector<Value> pieces;
    std::string literal;
    while (!cursor.at_end() && !(depth > 0 && cursor.skip("}"))) {
        const bool is_external = cursor.skip("$ENV{");
        if (depth < k_max_depth && (is_external || cursor.skip("${") || cursor.skip("$CACHE{"))) {
            pieces.push_back(text_value(std::exchange(literal, {})));
            pieces.push_back(combine({expand_from(cursor, scope, depth + 1)}, [&](const auto& name) {
                const auto& text = name[0].text;
                return is_external || !is_known(text)
                           ? text_value(derived_hole(text, is_external ? "ENV " + text : text))
                           : scope.get(text);
            }));
        } else if (cursor.skip("\\n")) {
            literal += '\n';
        } else if (!cursor.skip("\\\n")) {
            cursor.skip("\\");
            literal += cursor.take();
        }
    }
    pieces.push_back(text_value(std::move(literal)));
    return pieces.size() == 1 ? pieces[0] : concatenate(std::move(pieces));
}

std::string_view order_of(const std::string& left, const std::string& right) {
    const int order = strverscmp(left.c_str(), right.c_str());
    if (order == 0) {
        return "EQUAL";
    }
    return order < 0 ? "LESS" : "GREATER";
}

/// Reads the arguments of an `if`, by CMake's order of precedence.
class ConditionParser {
public:
    ConditionParser(const Command& command, Scope& scope)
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

    /// An unquoted word means the variable of that name. With `may_be_given`, this holds even for an unset
    /// variable, since it may be given from outside.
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
            // The user can flip a switch, so its default decides nothing.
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

constexpr std::size_t k_max_iterations = 1000;

util::Strings range_of(const util::Strings& words) {
    const auto first = words.size() == 3 ? util::parse_number(words[1]) : 0;
    const auto last = words.size() <= 3 ? util::parse_number(words.back()) : std::nullopt;
    util::Strings rounds;
    for (auto i = first.value_or(0); first && last && i <= *last && rounds.size() < k_max_iterations; ++i) {
        rounds.push_back(std::to_string(i));
    }
    return rounds.empty() ? util::Strings{hole("a number")} : rounds;
}

util::Strings members_of(const util::Strings& words, const Scope& scope) {
    util::Strings rounds;
    bool are_lists = true;
    for (const auto& word : std::span(words).subspan(1)) {
        if (word == "LISTS" || word == "ITEMS") {
            are_lists = word == "LISTS";
            continue;
        }
        const auto list = are_lists ? scope.get(word) : text_value(word);
        append(rounds, elements_of(list.size() == 1 ? list[0].datum.text : hole(word)));
    }
    return rounds;
}

/// In CMake, ^ and $ mean the ends of the whole text.
boost::regex compiled(const std::string& pattern) {
    return boost::regex(pattern, boost::regex::perl | boost::regex::no_mod_m);
}

} // namespace

Value expand(const Argument& argument, const Scope& scope) {
    Cursor cursor(argument.text);
    return argument.form == Form::bracket ? text_value(argument.text) : expand_from(cursor, scope, 0);
}

std::vector<Words> expand_all(const std::vector<Argument>& arguments, const Scope& scope,
                              const std::vector<Value>& extra) {
    auto values = mapped(arguments, [&](const auto& argument) { return expand(argument, scope); });
    append(values, extra);

    std::vector<Words> ways;
    for (auto& combination : combinations(std::move(values))) {
        auto& words = ways.emplace_back(Words{std::move(combination.guard), {}}).words;
        for (std::size_t i = 0; i < combination.data.size(); ++i) {
            auto& text = combination.data[i].text;
            if (i < arguments.size() && arguments[i].form == Form::unquoted) {
                std::ranges::move(elements_of(text), std::back_inserter(words));
            } else {
                words.push_back(std::move(text));
            }
        }
    }
    return ways;
}

util::Strings elements_of(std::string_view list) {
    auto pieces = util::split(list, ';');
    std::erase(pieces, std::string_view());
    return {pieces.begin(), pieces.end()};
}

Condition condition_of(const Command& command, Scope& scope) {
    return ConditionParser(command, scope).any();
}

util::Strings loop_items(util::Strings words, const Scope& scope) {
    if (!words.empty() && (words[0] == "RANGE" || words[0] == "IN")) {
        words = words[0] == "RANGE" ? range_of(words) : members_of(words, scope);
    }
    words.resize(std::min(words.size(), k_max_iterations));
    return words;
}

Scope::Variables parameters_for(const Command& definition, const std::vector<Words>& ways) {
    const auto& parameters = definition.arguments;
    Scope::Variables variables;
    for (const auto& way : ways) {
        const auto& words = way.words;
        const auto bind = [&](const std::string& name, const std::string& text) {
            add_under(variables[name], text_value(text), way.guard);
        };
        const auto word = [&](std::size_t i) { return i < words.size() ? words[i] : ""; };
        for (std::size_t i = 1; i < parameters.size(); ++i) {
            bind(parameters[i].text, word(i - 1));
        }
        constexpr std::size_t k_numbered = 6;
        for (std::size_t i = 0; i < k_numbered; ++i) {
            bind(fmt::format("ARGV{}", i), word(i));
        }
        bind("ARGC", std::to_string(words.size()));
        bind("ARGV", util::join(words, ";"));
        bind("ARGN", util::join(tail(words, parameters.size() - 1), ";"));
    }
    return variables;
}

Scope::Variables unknown_parameters(const Command& definition) {
    util::Strings names = {"ARGV", "ARGN", "ARGV0", "ARGV1", "ARGV2", "ARGV3"};
    for (const auto& parameter : std::span(definition.arguments).subspan(1)) {
        names.push_back(parameter.text);
    }
    Scope::Variables variables;
    for (const auto& name : names) {
        variables[name] = text_value(parameter_hole(name));
    }
    return variables;
}

std::optional<util::Strings> regex_match(const std::string& pattern, const std::string& text) {
    try {
        boost::smatch match;
        return boost::regex_search(text, match, compiled(pattern)) ? util::Strings(match.begin(), match.end())
                                                                   : util::Strings();
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

std::optional<std::string> regex_replace(const std::string& pattern, const std::string& replacement,
                                         const std::string& text) {
    if (is_too_long(text.size(), replacement)) {
        return std::nullopt;
    }
    try {
        return boost::regex_replace(text, compiled(pattern), replacement, boost::format_sed);
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

Assignments match_variables(const std::optional<util::Strings>& groups) {
    constexpr std::size_t k_groups = 10;
    Assignments variables;
    for (std::size_t i = 0; i < k_groups; ++i) {
        const auto name = "CMAKE_MATCH_" + std::to_string(i);
        variables[name] = groups && i < groups->size() ? (*groups)[i] : hole(name);
    }
    return variables;
}

} // namespace mirror::scan::cmake
