#include "parameters.hpp"

#include "arguments.hpp"

#include <fmt/core.h>

#include <span>

namespace mirror::scan::cmake {
namespace {

constexpr std::size_t k_most_rounds = 1000;

util::Strings range_of(const util::Strings& words) {
    const auto first = words.size() == 3 ? util::parse_number(words[1]) : 0;
    const auto last = words.size() <= 3 ? util::parse_number(words.back()) : std::nullopt;
    util::Strings rounds;
    for (auto i = first.value_or(0); first && last && i <= *last && rounds.size() < k_most_rounds; ++i) {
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
        const auto elements = elements_of(list.size() == 1 ? list[0].datum.text : hole(word));
        rounds.insert(rounds.end(), elements.begin(), elements.end());
    }
    return rounds;
}

} // namespace

util::Strings rounds_of(util::Strings words, const Scope& scope) {
    if (!words.empty() && (words[0] == "RANGE" || words[0] == "IN")) {
        words = words[0] == "RANGE" ? range_of(words) : members_of(words, scope);
    }
    words.resize(std::min(words.size(), k_most_rounds));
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
        const auto named = static_cast<std::ptrdiff_t>(std::min(parameters.size() - 1, words.size()));
        bind("ARGC", std::to_string(words.size()));
        bind("ARGV", util::join(words, ";"));
        bind("ARGN", util::join({words.begin() + named, words.end()}, ";"));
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

} // namespace mirror::scan::cmake
