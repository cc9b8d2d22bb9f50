#include "commands.hpp"

#include <set>
#include <utility>

namespace mirror::scan::cmake {
namespace {

using util::Strings;

/// set() and unset(). `old` is the variable's current value, if the command has CACHE.
Assignments set_variable(Strings words, const std::string& old) {
    if (words.empty()) {
        return {};
    }
    const auto name = words[0];
    if (words.size() > 1 && words.back() == "PARENT_SCOPE") {
        words.pop_back();
        return {{Scope::k_outer + name, joined_from(words, 1, ";")}};
    }
    const auto cache = std::find(words.begin() + 1, words.end(), "CACHE");
    if (cache == words.end()) {
        return {{name, joined_from(words, 1, ";")}};
    }
    const bool is_forced = words.back() == "FORCE" || util::has(words, "INTERNAL");
    words.erase(cache, words.end());
    // An empty default means that the user is expected to give a value.
    const auto given = joined_from(words, 1, ";");
    const bool keeps_old = !is_forced && (old != hole(name) || given.empty());
    const auto value = keeps_old ? old : given;
    return {{name, value}, {Scope::k_outer + name, value}};
}

/// math(), for the sum or difference of two numbers only. That is enough to count through a list.
Assignments calculate(const Strings& words, const std::string& /*extra*/) {
    if (words.size() < 3) {
        return {};
    }
    const auto expression = util::replace_all(joined_from(words, 2, ""), " ", "");
    const bool adds = util::contains(expression, "+");
    const auto terms = util::cut(expression, adds ? "+" : "-");
    const auto a = util::parse_number(terms.before);
    const auto b = util::parse_number(terms.after);
    return {
        {words[1], a && b && (adds || *a >= *b) ? std::to_string(adds ? *a + *b : *a - *b) : hole(words[1])}};
}

Assignments filename_component(const Strings& words, const std::string& /*extra*/) {
    if (words.size() < 3) {
        return {};
    }
    const auto& path = words[1];
    const auto slash = path.rfind('/');
    auto result = derived_hole(path, words[0]);
    if (words[2] == "NAME" && is_known(path.substr(slash + 1))) {
        result = path.substr(slash + 1);
    } else if ((words[2] == "DIRECTORY" || words[2] == "PATH") && slash != std::string::npos) {
        result = path.substr(0, slash);
    } else if (words[2] == "NAME_WE" && is_known(path.substr(slash + 1))) {
        result = util::cut(std::string_view(path).substr(slash + 1), ".").before;
    } else if (words[2] == "ABSOLUTE" || words[2] == "REALPATH") {
        result = path.starts_with('/') ? join_paths("", path) : path;
    }
    return {{words[0], result}};
}

/// `old` is the current value of the variable that it names first.
Assignments separate_arguments(const Strings& words, const std::string& old) {
    if (words.empty()) {
        return {};
    }
    const auto& text = words.size() == 1 ? old : words.back();
    const bool has_quotes = text.find_first_of("\"'\\") != std::string::npos;
    return {{words[0], has_quotes ? hole(words[0]) : util::join(util::words(text), ";")}};
}

/// cmake_path(). `old` is the current value of the variable that it names first.
Assignments change_path(const Strings& words, const std::string& old) {
    if (words.size() < 2) {
        return {};
    }
    const auto& operation = words[0];
    const auto output = word_after(words, "OUTPUT_VARIABLE").value_or(words[1]);
    if (operation == "GET" && words.size() == 4) {
        const std::string part = words[2] == "PARENT_PATH" ? "PATH" : words[2] == "FILENAME" ? "NAME" : "";
        return filename_component({words[3], old, part}, {});
    }
    if (operation == "ABSOLUTE_PATH" || operation == "NORMAL_PATH") {
        return filename_component({output, old, "ABSOLUTE"}, {});
    }
    if (operation == "SET" || operation == "APPEND") {
        Strings parts(operation == "SET" || has_no_value(old, words[1]) ? 0 : 1, old);
        std::copy_if(words.begin() + 2, std::find(words.begin() + 2, words.end(), "OUTPUT_VARIABLE"),
                     std::back_inserter(parts), [](const auto& word) { return word != "NORMALIZE"; });
        return {{output, util::join(parts, "/")}};
    }
    const bool is_query = operation == "GET" || operation.starts_with("IS_") ||
                          operation.starts_with("HAS_") || operation == "COMPARE";
    return {{is_query ? words.back() : output, hole(output)}};
}

/// The variable that keeps a GLOBAL property, given the arguments of a command that names one.
Value property_name(const Command& command, const Scope& scope) {
    const auto keyword =
        std::ranges::find_if(command.arguments, [](const auto& one) { return one.is("PROPERTY"); });
    return concatenate({text_value(Scope::k_global + std::string("property ")),
                        command.arguments.end() - keyword > 1 ? expand(keyword[1], scope) : text_value("")});
}

/// set_property(GLOBAL) and get_property(NAME GLOBAL).
void use_property(const Command& command, Scope& scope) {
    const auto name = property_name(command, scope);
    const auto old = combine({name}, [&](const auto& data) {
        return is_known(data[0].text) ? scope.get(data[0].text) : hole_value("a property");
    });
    assign_for_each(command, scope, old, [&](const Strings& words, const std::string& value) -> Assignments {
        if (command.name == "get_property") {
            const auto is_set = is_unset(value) ? "0" : starts_with_hole(value) ? value : "1";
            return {{words[0], words.back() == "SET" ? is_set : without_unset(value)}};
        }
        const auto first = static_cast<std::size_t>(std::ranges::find(words, "PROPERTY") - words.begin()) + 2;
        const auto start = command.has("APPEND") && !starts_with_hole(value) ? value + ';' : "";
        const auto key = Scope::k_global + ("property " + word_after(words, "PROPERTY").value_or(""));
        return {{key, start + joined_from(words, first, ";")}};
    });
}

/// cmake_parse_arguments(). `argv` holds the enclosing function's arguments.
Assignments parse_arguments(Strings words, const std::string& argv) {
    const auto passed = elements_of(argv);
    if (words.size() == 6 && words[0] == "PARSE_ARGV") {
        const auto skipped = util::parse_number(words[1]).value_or(0);
        words = tail(words, 2);
        append(words, tail(passed, skipped));
    }
    if (words.size() < 4) {
        return {};
    }
    const auto prefix = words[0] + '_';
    const auto switches = elements_of(words[1]);
    const auto singles = elements_of(words[2]);
    const auto keywords = elements_of(util::join({words[1], words[2], words[3]}, ";"));
    const auto given = elements_of(joined_from(words, 4, ";"));
    const bool is_opaque = !given.empty() && starts_with_parameter(given[0]);

    constexpr std::string_view k_rest = "UNPARSED_ARGUMENTS";
    Assignments assignments = {{prefix + std::string(k_rest), ""}};
    for (const auto& keyword : keywords) {
        assignments[prefix + keyword] = is_opaque ? parameter_hole(keyword) : "";
    }
    std::string current(k_rest);
    for (const auto& word : given) {
        if (util::has(switches, word)) {
            assignments[prefix + word] = "given";
            current = k_rest;
        } else if (util::has(keywords, word)) {
            current = word;
        } else {
            auto& value = assignments[prefix + current];
            value += (value.empty() ? "" : ";") + word;
            current = util::has(singles, current) ? k_rest : current;
        }
    }
    return assignments;
}

/// project(). `folder` is the current source folder.
Assignments describe_project(const Strings& words, const std::string& folder) {
    if (words.empty()) {
        return {};
    }
    const auto keyword = std::find(words.begin(), words.end() - 1, "VERSION");
    const auto version = keyword < words.end() - 1 ? keyword[1] : "";
    const auto numbers = is_known(version) ? util::words(util::replace_all(version, ".", " ")) : Strings();
    Assignments assignments = {{"PROJECT_NAME", words[0]}};
    for (const auto& prefix : {std::string("PROJECT"), words[0]}) {
        assignments[prefix + "_SOURCE_DIR"] = folder;
        assignments[prefix + "_VERSION"] = version.empty() ? hole(prefix + "_VERSION") : version;
        for (std::size_t i = 0; const auto* part : {"_VERSION_MAJOR", "_VERSION_MINOR", "_VERSION_PATCH"}) {
            assignments[prefix + part] = i < numbers.size() ? numbers[i++] : hole(prefix + part);
        }
    }
    return assignments;
}

/// The arguments that name variables which a command sets to values that cannot be known without running it.
std::vector<Argument> outputs_of(const Command& command) {
    const auto& name = command.name;
    const auto& arguments = command.arguments;
    std::vector<Argument> names;
    if (name.starts_with("get_") ||
        util::has({"find_program", "find_file", "find_path", "find_library", "try_compile", "try_run"},
                  name)) {
        names.push_back(arguments.front());
    }
    if (name.starts_with("check_")) {
        const bool is_source = util::contains(name, "_source_") && arguments.size() > 1;
        names.push_back(is_source || name.starts_with("check_type") ? arguments[arguments.size() > 1 ? 1 : 0]
                                                                    : arguments.back());
    }
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i - 1].text.ends_with("_VARIABLE") || arguments[i - 1].is("RESULT")) {
            names.push_back(arguments[i]);
        }
    }
    return names;
}

} // namespace

std::string joined_from(const Strings& words, std::size_t first, std::string_view separator) {
    return join_or_hole(tail(words, first), separator);
}

bool has_no_value(const std::string& old, const std::string& name) {
    return old == hole(name) || is_unset(old);
}

void assign_for_each(const Command& command, Scope& scope, const Value& extra,
                     const std::function<Assignments(Strings, const std::string&)>& assign) {
    std::vector<std::pair<Guard, Assignments>> outcomes;
    std::set<std::string> names;
    auto ways = expand_all(command.arguments, scope, std::vector<Value>(1, extra));
    if (command.name == "string" && command.has("JSON")) {
        ways = with_each_member(std::move(ways));
    }
    for (auto& [guard, words] : ways) {
        const auto extra_word = std::move(words.back());
        words.pop_back();
        outcomes.emplace_back(guard, assign(std::move(words), extra_word));
        for (const auto& assignment : outcomes.back().second) {
            names.insert(assignment.first);
        }
    }
    for (const auto& name : names) {
        Value value;
        for (const auto& [guard, assignments] : outcomes) {
            add_under(value, assignments.contains(name) ? text_value(assignments.at(name)) : scope.get(name),
                      guard);
        }
        const auto same = only_text(value);
        scope.set(name, same ? text_value(*same) : std::move(value));
    }
}

bool follow_assignment(const Command& command, Scope& scope) {
    const auto& name = command.name;
    const auto nothing = text_value("");
    const auto named_by = [&](std::size_t position) {
        return position < command.arguments.size()
                   ? combine({expand(command.arguments[position], scope)},
                             [&](const auto& word) { return scope.get(word[0].text); })
                   : nothing;
    };
    if (name == "set" || name == "unset") {
        assign_for_each(command, scope, command.has("CACHE") ? named_by(0) : nothing, set_variable);
    } else if (name == "list") {
        assign_for_each(command, scope, named_by(1), change_list);
    } else if (name == "string" && command.arguments.size() > 2 && command.arguments[0].is("CONFIGURE")) {
        scope.set(command.arguments[2].text,
                  combine({expand(command.arguments[1], scope)}, [&](const auto& text) {
                      return expand({Argument::Form::quoted, as_template(text[0].text)}, scope);
                  }));
    } else if (name == "separate_arguments") {
        assign_for_each(command, scope, named_by(0), separate_arguments);
    } else if (name == "string") {
        const bool extends = command.has("APPEND") || command.has("PREPEND");
        assign_for_each(command, scope, extends ? named_by(1) : nothing, change_string);
    } else if (name == "project") {
        assign_for_each(command, scope, scope.get("CMAKE_CURRENT_SOURCE_DIR"), describe_project);
    } else if (name == "math") {
        assign_for_each(command, scope, nothing, calculate);
    } else if (name == "get_filename_component") {
        assign_for_each(command, scope, nothing, filename_component);
    } else if (name == "cmake_path") {
        assign_for_each(command, scope, named_by(1), change_path);
    } else if ((name == "set_property" || name == "get_property") && command.has("GLOBAL") &&
               command.has("PROPERTY")) {
        use_property(command, scope);
    } else if (name == "cmake_parse_arguments") {
        assign_for_each(command, scope, command.has("PARSE_ARGV") ? scope.get("ARGV") : nothing,
                        parse_arguments);
    } else {
        for (const auto& argument : outputs_of(command)) {
            const auto output = only_text(expand(argument, scope)).value_or(argument.text);
            scope.set(output, hole_value(output));
        }
        return false;
    }
    return true;
}

} // namespace mirror::scan::cmake
