#include "commands.hpp"

#include <set>
#include <span>

namespace mirror::scan::cmake {
namespace {

using util::Strings;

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

/// list(INSERT NAME INDEX ITEM...).
std::string with_items(const std::string& old, const Strings& words) {
    auto elements = elements_of(old);
    const auto index = std::min<std::size_t>(util::parse_number(words[2]).value_or(0), elements.size());
    elements.insert(elements.begin() + static_cast<std::ptrdiff_t>(index), words.begin() + 3, words.end());
    return util::join(elements, ";");
}

std::string without_items(const std::string& old, const Strings& items) {
    const std::set<std::string> unwanted(items.begin(), items.end());
    return util::join(filtered(elements_of(old), [&](const auto& one) { return !unwanted.contains(one); }),
                      ";");
}

/// What list(TRANSFORM NAME ACTION...) makes of one element.
std::optional<std::string> transform_element(const std::string& element, const Strings& action) {
    if (action.size() == 2 && (action[0] == "APPEND" || action[0] == "PREPEND")) {
        return action[0] == "APPEND" ? element + action[1] : action[1] + element;
    }
    if (action.size() == 3 && action[0] == "REPLACE") {
        return regex_replace(action[1], action[2], element);
    }
    const bool is_simple = action.size() == 1 && util::has({"TOLOWER", "TOUPPER", "STRIP"}, action[0]);
    return is_simple ? std::optional(change_string({action[0], element, "out"}, {}).at("out")) : std::nullopt;
}

/// The list after REMOVE_AT, SUBLIST, FILTER or TRANSFORM; nothing for a form that is not followed.
std::optional<Strings> changed(Strings elements, const Strings& words) {
    const auto index = util::parse_number(words[2]);
    if (words[0] == "REMOVE_AT" && words.size() == 3 && index && *index < elements.size()) {
        elements.erase(elements.begin() + static_cast<std::ptrdiff_t>(*index));
        return elements;
    }
    if (words[0] == "SUBLIST" && words.size() == 5 && index) {
        elements = tail(elements, *index);
        elements.resize(
            std::min<std::size_t>(elements.size(), util::parse_number(words[3]).value_or(elements.size())));
        return elements;
    }
    const bool filters = words[0] == "FILTER" && words.size() == 5;
    if ((!filters && words[0] != "TRANSFORM") || is_too_long(elements.size(), joined_from(words, 2, ""))) {
        return std::nullopt;
    }
    const Strings action(words.begin() + 2, std::find(words.begin() + 2, words.end(), "OUTPUT_VARIABLE"));
    Strings result;
    for (const auto& element : elements) {
        const auto match = filters ? regex_match(words[4], element) : std::nullopt;
        const auto next =
            filters ? (match ? std::optional(element) : std::nullopt) : transform_element(element, action);
        if (!next) {
            return std::nullopt;
        }
        if (!match || match->empty() == (words[2] == "EXCLUDE")) {
            result.push_back(*next);
        }
    }
    return result;
}

} // namespace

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
    const auto start = has_no_value(old, name) ? "" : old;
    if (words[0] == "APPEND" || words[0] == "PREPEND") {
        const auto more = joined_from(words, 2, ";");
        return {{name, util::join(elements_of(words[0] == "APPEND" ? start + ';' + more : more + ';' + start),
                                  ";")}};
    }
    if (words[0] == "REMOVE_ITEM" || words[0] == "INSERT") {
        return {{name, words[0] == "INSERT" ? with_items(start, words) : without_items(old, tail(words, 2))}};
    }
    if (const auto result =
            is_known(old + joined_from(words, 2, "")) ? changed(elements_of(old), words) : std::nullopt) {
        const auto output =
            words[0] == "SUBLIST" ? words.back() : word_after(words, "OUTPUT_VARIABLE").value_or(name);
        return {{output, join_or_hole(*result, ";")}};
    }
    if (!util::has({"GET", "LENGTH", "JOIN", "FIND", "SUBLIST"}, words[0])) {
        return {{name, derived_hole(old, name)}};
    }
    const auto elements = elements_of(without_unset(old));
    const auto position =
        util::parse_number(words[2]).value_or(words[2] == "-1" ? elements.size() - 1 : elements.size());
    auto result = derived_hole(old, words.back());
    if (words[0] == "GET" && words.size() == 4 && position < elements.size() && !starts_with_hole(old)) {
        result = elements[position];
    } else if (words[0] == "LENGTH" && is_known(without_unset(old))) {
        result = std::to_string(elements.size());
    } else if (words[0] == "FIND" && is_known(without_unset(old) + words[2])) {
        const auto found = std::ranges::find(elements, words[2]);
        result = std::to_string(found == elements.end() ? -1 : found - elements.begin());
    } else if (words[0] == "JOIN") {
        result = join_or_hole(elements, words[2]);
    }
    return {{words.back(), result}};
}

} // namespace mirror::scan::cmake
