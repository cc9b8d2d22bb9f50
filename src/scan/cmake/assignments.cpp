#include "commands.hpp"

#include <set>
#include <span>
#include <utility>

namespace mirror::scan::cmake {
namespace {

using util::Strings;

std::string joined_from(const Strings& words, std::size_t first, std::string_view separator) {
    return join_or_hole(tail(words, first), separator);
}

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

/// list(OPERATION NAME).
Assignments rearrange_list(const Strings& words, const std::string& old) {
    auto elements = elements_of(old);
    if (words[0] == "REVERSE") {
        std::ranges::reverse(elements);
    } else if (words[0] == "SORT") {
        std::ranges::sort(elements);
    } else if (words[0] == "REMOVE_DUPLICATES") {
        std::set<std::string> seen;
        std::erase_if(elements, [&](const auto& element) { return !seen.insert(element).second; });
    } else {
        return {};
    }
    return {{words[1], util::join(elements, ";")}};
}

/// list(POP_FRONT NAME OUTPUT...) and list(POP_BACK NAME OUTPUT...).
Assignments pop_from_list(const Strings& words, const std::string& old) {
    const auto outputs = tail(words, 2);
    const auto count = std::max<std::size_t>(outputs.size(), 1);
    auto elements = elements_of(old);
    Assignments assignments;
    if (starts_with_hole(old) || count > elements.size()) {
        for (const auto& name : std::span(words).subspan(1)) {
            assignments[name] = derived_hole(old, name);
        }
        return assignments;
    }
    const bool from_front = words[0] == "POP_FRONT";
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        assignments[outputs[i]] = elements[from_front ? i : elements.size() - 1 - i];
    }
    if (!from_front) {
        elements.resize(elements.size() - count);
    }
    assignments[words[1]] = joined_from(elements, from_front ? count : 0, ";");
    return assignments;
}

/// list(). `old` is the list's current value.
Assignments change_list(const Strings& words, const std::string& old) {
    if (words.size() < 2) {
        return {};
    }
    if (words[0] == "POP_FRONT" || words[0] == "POP_BACK") {
        return pop_from_list(words, old);
    }
    if (words.size() == 2) {
        return rearrange_list(words, old);
    }
    const auto& name = words[1];
    const auto start = old == hole(name) ? "" : old;
    if (words[0] == "APPEND" || words[0] == "PREPEND") {
        const auto more = joined_from(words, 2, ";");
        return {{name, util::join(elements_of(words[0] == "APPEND" ? start + ';' + more : more + ';' + start),
                                  ";")}};
    }
    if (!util::has({"GET", "LENGTH", "JOIN", "FIND", "SUBLIST"}, words[0])) {
        return {{name, derived_hole(old, name)}};
    }
    const auto elements = elements_of(old);
    const auto position =
        util::parse_number(words[2]).value_or(words[2] == "-1" ? elements.size() - 1 : elements.size());
    auto result = derived_hole(old, words.back());
    if (words[0] == "GET" && words.size() == 4 && position < elements.size() && !starts_with_hole(old)) {
        result = elements[position];
    } else if (words[0] == "LENGTH" && is_known(old)) {
        result = std::to_string(elements.size());
    } else if (words[0] == "JOIN") {
        result = join_or_hole(elements, words[2]);
    }
    return {{words.back(), result}};
}

Assignments use_regex(const Strings& words) {
    const bool replaces = words[1] == "REPLACE";
    const std::size_t output = replaces ? 4 : 3;
    if (words.size() <= output) {
        return {};
    }
    const auto input = joined_from(words, output + 1, "");
    const auto unknown = derived_hole(input, words[output]);
    const bool is_computable = is_known(joined_from(words, 2, ""));
    if (replaces) {
        return {{words[output],
                 is_computable ? regex_replace(words[2], words[3], input).value_or(unknown) : unknown}};
    }
    const auto groups = is_computable && words[1] == "MATCH" ? regex_match(words[2], input) : std::nullopt;
    auto assignments = match_variables(groups);
    assignments[words[output]] = groups ? (groups->empty() ? "" : groups->front()) : unknown;
    return assignments;
}

/// string(OPERATION INPUT... OUTPUT).
std::optional<std::string> transformed(const Strings& words) {
    const auto& input = words[1];
    if (words[0] == "TOLOWER") {
        return util::to_lower(input);
    }
    if (words[0] == "TOUPPER") {
        return util::to_upper(input);
    }
    if (words[0] == "STRIP") {
        return std::string(util::trim(input));
    }
    if (const auto start = util::parse_number(words[2]); words[0] == "SUBSTRING" && words.size() == 5 &&
                                                         start && *start <= input.size() &&
                                                         is_known(words[3])) {
        return input.substr(*start, util::parse_number(words[3]).value_or(std::string::npos));
    }
    return std::nullopt;
}

/// string(). `old` is the current value of the variable that APPEND or PREPEND extends.
Assignments change_string(const Strings& words, const std::string& old) {
    if (words.size() < 3) {
        return {};
    }
    const auto& operation = words[0];
    if (operation == "REGEX") {
        return use_regex(words);
    }
    if (operation == "REPLACE" && words.size() > 3) {
        constexpr std::size_t k_longest_replacement = 1024;
        const auto input = joined_from(words, 4, "");
        const bool is_computable =
            is_known(input + words[1]) && !words[1].empty() && words[2].size() < k_longest_replacement;
        return {{words[3],
                 is_computable ? replace_or_hole(input, words[1], words[2]) : derived_hole(input, words[3])}};
    }
    if (operation == "CONCAT" || operation == "APPEND" || operation == "PREPEND") {
        const auto start = operation == "CONCAT" || old == hole(words[1]) ? "" : old;
        const auto more = joined_from(words, 2, "");
        return {{words[1], operation == "PREPEND" ? more + start : start + more}};
    }
    if (operation == "JOIN") {
        return {{words[2], joined_from(words, 3, words[1])}};
    }
    const bool output_is_first =
        util::has({"JSON", "TIMESTAMP", "UUID", "MD5", "SHA1", "SHA256", "SHA512"}, operation);
    const auto& output = output_is_first ? words[1] : words[operation == "CONFIGURE" ? 2 : words.size() - 1];
    const auto result = is_known(words[1]) ? transformed(words) : std::nullopt;
    return {{output, result.value_or(derived_hole(words[1], output))}};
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
    } else if (words[2] == "ABSOLUTE" || words[2] == "REALPATH") {
        result = path;
    }
    return {{words[0], result}};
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

/// The variables that a command sets to values that cannot be known without running it.
Strings outputs_of(const Command& command) {
    const auto& arguments = command.arguments;
    const bool sets_first = command.name.starts_with("get_") || command.name == "find_program" ||
                            command.name == "find_file" || command.name == "find_path";
    Strings names;
    if (sets_first && !arguments.empty()) {
        names.push_back(arguments[0].text);
    }
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i - 1].text.ends_with("_VARIABLE")) {
            names.push_back(arguments[i].text);
        }
    }
    if (command.name == "cmake_path" && arguments.size() > 1) {
        names.push_back(arguments.back().text);
        if (!arguments[0].is("GET")) {
            names.push_back(arguments[1].text);
        }
    }
    return names;
}

} // namespace

void assign_for_each(const Command& command, Scope& scope, const Value& extra,
                     const std::function<Assignments(Strings, const std::string&)>& assign) {
    std::vector<std::pair<Guard, Assignments>> outcomes;
    std::set<std::string> names;
    for (auto& [guard, words] : expand_all(command.arguments, scope, std::vector<Value>(1, extra))) {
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
    } else if (name == "string") {
        const bool extends = command.has("APPEND") || command.has("PREPEND");
        assign_for_each(command, scope, extends ? named_by(1) : nothing, change_string);
    } else if (name == "project") {
        assign_for_each(command, scope, scope.get("CMAKE_CURRENT_SOURCE_DIR"), describe_project);
    } else if (name == "math") {
        assign_for_each(command, scope, nothing, calculate);
    } else if (name == "get_filename_component") {
        assign_for_each(command, scope, nothing, filename_component);
    } else if (name == "cmake_parse_arguments") {
        assign_for_each(command, scope, command.has("PARSE_ARGV") ? scope.get("ARGV") : nothing,
                        parse_arguments);
    } else {
        for (const auto& output : outputs_of(command)) {
            scope.set(output, hole_value(output));
        }
        return false;
    }
    return true;
}

} // namespace mirror::scan::cmake
