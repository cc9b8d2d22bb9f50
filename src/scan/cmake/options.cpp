#include "configure.hpp"

#include <cstring>

// The cache, and the options in it.

namespace mirror::scan::cmake {
namespace {

/// Where this is set, option() leaves a normal variable of its name alone.
constexpr const char* k_options_yield = "policy CMP0077";

/// set(NAME VALUE... CACHE TYPE HELP [FORCE]).
void set_cached(const Command& command, Scope& scope) {
    const auto name = only_text(expand(command.arguments[0], scope)).value_or("");
    const auto key = Scope::k_global + name;
    const bool is_forced = command.has("FORCE") || command.has("INTERNAL");
    scope.settings()->option_names.insert(name);
    assign_for_each(command, scope, scope.get(key), [&](util::Strings words, const std::string& old) {
        words.erase(std::ranges::find(words, "CACHE"), words.end());
        const auto given = joined_from(words, 1, ";");
        // An empty default means that the user is expected to give a value.
        const auto value = is_forced || has_no_value(old, name)
                               ? (given.empty() && !is_forced ? unset_hole(name) : given)
                               : old;
        return is_forced ? Assignments{{key, value}, {name, value}} : Assignments{{key, value}};
    });
}

/// unset(), after which a variable of the cache shows again.
void unset(const Command& command, Scope& scope) {
    const auto name = only_text(expand(command.arguments[0], scope)).value_or("");
    const auto key = Scope::k_global + name;
    if (command.has("CACHE")) {
        scope.set(key, text_value(unset_hole(name)));
    } else if (command.arguments.size() == 1 && scope.has(key)) {
        scope.set(name, scope.get(key));
    } else {
        follow_assignment(command, scope);
    }
}

void note_if_empty(const Command& command, Scope& scope) {
    const auto& arguments = command.arguments;
    const bool is_empty = command.name == "set" && arguments.size() > 1 && arguments[1].text.empty();
    const auto marker =
        (command.has("CACHE") ? std::string(1, Scope::k_global) : "") + empty_marker(arguments[0].text);
    if (is_empty || (command.name == "unset" && scope.has(marker))) {
        scope.set(marker, text_value(is_empty ? "empty" : ""));
    }
}

/// set_property(CACHE NAME PROPERTY STRINGS VALUE...).
void note_choices(const Command& command, const Scope& scope) {
    const auto words = all_words(expand_all(command.arguments, scope));
    const auto name = word_after(words, "CACHE").value_or("");
    for (const auto& word : tail(words, 4)) {
        for (const auto& value : elements_of(word)) {
            scope.settings()->note_option(name, value);
        }
    }
}

void set_policies(const Command& command, Scope& scope) {
    for (const auto& way : expand_all(command.arguments, scope)) {
        if (const auto range = word_after(way.words, "VERSION")) {
            const auto newest =
                range->substr(range->find("...") == std::string::npos ? 0 : range->find("...") + 3);
            const bool is_new = strverscmp(newest.c_str(), "3.13") >= 0 ||
                                only_text(scope.get("CMAKE_POLICY_DEFAULT_CMP0077")) == "NEW";
            scope.set(k_options_yield, text_value(is_new ? "NEW" : "OLD"));
        } else if (const auto state = word_after(way.words, "CMP0077")) {
            scope.set(k_options_yield, text_value(*state));
        }
    }
}

} // namespace

bool Configuration::run_option_command(const Command& command, Scope& scope) {
    const auto& name = command.name;
    if (name == "set" || name == "unset") {
        note_if_empty(command, scope);
    }
    if (name == "set" && command.has("CACHE")) {
        set_cached(command, scope);
    } else if (name == "set_property" && command.has("CACHE") && command.has("STRINGS")) {
        note_choices(command, scope);
    } else if (name == "unset") {
        unset(command, scope);
    } else if (name == "option" || name == "cmake_dependent_option") {
        declare_option(command, scope);
    } else if (name == "cmake_minimum_required" || name == "cmake_policy") {
        set_policies(command, scope);
    } else {
        return false;
    }
    return true;
}

/// option(NAME HELP [DEFAULT]) and cmake_dependent_option(NAME HELP DEFAULT CONDITIONS OTHERWISE).
void Configuration::declare_option(const Command& command, Scope& scope) {
    const auto& arguments = command.arguments;
    const auto name = only_text(expand(arguments[0], scope)).value_or("");
    const auto key = Scope::k_global + name;
    const auto argument = [&](std::size_t i) {
        return i < arguments.size() ? expand(arguments[i], scope) : text_value("OFF");
    };
    const auto is_new = Condition::over({scope.get(key)}, [&](const auto& old) {
        return Condition::constant(has_no_value(old[0].text, name));
    });
    const auto initial = combine({m_build.settings.tested(argument(2))}, [](const auto& data) {
        const auto& text = data[0].text;
        return text_value(!is_known(text) ? text : as_switch(text).value_or(false) ? "ON" : "OFF");
    });
    scope.set(key, choose(is_new, initial, scope.get(key)));
    if (only_text(scope.get(k_options_yield)) == "OLD" && is_new.when_false.empty()) {
        scope.set(name, scope.get(key));
    }
    if (const auto other = flipped(only_text(scope.get(key)).value_or(""));
        other && scope.get(name) == scope.get(key)) {
        m_build.settings.note_option(name, *other);
    }
    if (const auto needs = arguments.size() > 4 ? only_text(argument(3)) : std::nullopt) {
        for (const auto& test : parse("if((" + util::join(elements_of(*needs), ") AND (") + "))\nendif()")) {
            scope.set(name, choose(condition_of(test, scope, *this), scope.get(name), argument(4)));
        }
    }
}

} // namespace mirror::scan::cmake
