#include "commands.hpp"

// Unlike std::regex, Boost's does not recurse, and gives up on patterns that take exponential time.
#include <boost/regex.hpp>
#include <fmt/core.h>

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
                if (is_external && is_known(text) && scope.settings() != nullptr) {
                    return scope.get("ENV{" + text + '}');
                }
                return is_external || !is_known(text)
                           ? text_value(derived_hole(text, is_external ? "ENV " + text : text))
                           : scope.get(text);
            }));
        } else if (cursor.skip("\\;")) { // It keeps its backslash until the list is split.
            literal += "\\;";
        } else if (const auto escape = std::string_view("ntr").find(cursor.peek(1));
                   cursor.peek() == '\\' && escape != std::string_view::npos) {
            literal += "\n\t\r"[escape];
            cursor.take(2);
        } else if (!cursor.skip("\\\n")) {
            cursor.skip("\\");
            literal += cursor.take();
        }
    }
    pieces.push_back(text_value(std::move(literal)));
    return pieces.size() == 1 ? pieces[0] : concatenate(std::move(pieces));
}

constexpr std::size_t k_max_iterations = 1000;

util::Strings range_of(const util::Strings& words) {
    const auto first = words.size() > 2 ? util::parse_number(words[1]) : 0;
    const auto last = util::parse_number(words.size() > 2 ? words[2] : words.back());
    const auto step = words.size() > 3 ? util::parse_number(words[3]) : 1;
    util::Strings rounds;
    for (auto i = first.value_or(0); first && last && step && i <= *last && rounds.size() < k_max_iterations;
         i += *step) {
        rounds.push_back(std::to_string(i));
    }
    return rounds.empty() ? util::Strings{hole("a number")} : rounds;
}

/// The list that "IN LISTS NAME... ITEMS ITEM..." goes through.
Value members_of(const util::Strings& words, const Scope& scope) {
    std::vector<Value> pieces;
    bool are_lists = true;
    for (const auto& word : std::span(words).subspan(1)) {
        if (word == "LISTS" || word == "ITEMS") {
            are_lists = word == "LISTS";
        } else {
            pieces.insert(pieces.end(), {are_lists ? scope.get(word) : text_value(word), text_value(";")});
        }
    }
    return concatenate(std::move(pieces));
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
    util::Strings elements;
    bool is_escaped = false;
    for (const auto piece : util::split(list, ';')) {
        if (is_escaped) {
            elements.back().back() = ';';
            elements.back() += piece;
        } else if (!piece.empty()) {
            elements.emplace_back(piece);
        }
        is_escaped = piece.ends_with('\\');
    }
    return elements;
}

std::optional<std::string> word_after(const util::Strings& words, std::string_view keyword) {
    const auto found = std::ranges::find(words, keyword);
    return found != words.end() && found + 1 != words.end() ? std::optional(found[1]) : std::nullopt;
}

std::vector<Words> loop_items(const Words& way, const Scope& scope) {
    auto words = tail(way.words, 1);
    std::vector<Words> ways;
    if (!words.empty() && words[0] == "IN") {
        for (const auto& list : members_of(words, scope)) {
            ways.push_back({joined(way.guard, list.guard), elements_of(list.datum.text)});
        }
    } else {
        ways.push_back({way.guard, !words.empty() && words[0] == "RANGE" ? range_of(words) : words});
    }
    for (auto& one : ways) {
        std::erase_if(one.words, is_unset);
        if (scope.settings() == nullptr) {
            one.words.resize(std::min(one.words.size(), k_max_iterations));
        }
    }
    return ways;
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

std::optional<util::Strings> regex_match_all(const std::string& pattern, const std::string& text) {
    try {
        return util::Strings(boost::sregex_token_iterator(text.begin(), text.end(), compiled(pattern)),
                             boost::sregex_token_iterator());
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

std::string as_template(const std::string& text) {
    return regex_replace("@(\\w+)@", "${\\1}", text).value_or(text);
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
