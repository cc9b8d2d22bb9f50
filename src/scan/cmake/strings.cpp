#include "commands.hpp"

namespace mirror::scan::cmake {
namespace {

using util::Strings;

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
    if (words[1] == "MATCHALL") {
        const auto matches = is_computable ? regex_match_all(words[2], input) : std::nullopt;
        return {{words[output], matches ? util::join(*matches, ";") : unknown}};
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
    if (words[0] == "LENGTH") {
        return std::to_string(input.size());
    }
    if (words[0] == "FIND" && words.size() == 4 && is_known(words[2])) {
        return std::to_string(static_cast<std::ptrdiff_t>(input.find(words[2])));
    }
    if (const auto start = util::parse_number(words[2]); words[0] == "SUBSTRING" && words.size() == 5 &&
                                                         start && *start <= input.size() &&
                                                         is_known(words[3])) {
        return input.substr(*start, util::parse_number(words[3]).value_or(std::string::npos));
    }
    return std::nullopt;
}

} // namespace

Assignments change_string(const Strings& words, const std::string& old) {
    if (words.size() < 3) {
        return {};
    }
    const auto& operation = words[0];
    if (operation == "REGEX" || operation == "JSON") {
        return operation == "JSON" ? use_json(words) : use_regex(words);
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
        const auto start = operation == "CONCAT" || has_no_value(old, words[1]) ? "" : old;
        const auto more = joined_from(words, 2, "");
        return {{words[1], operation == "PREPEND" ? more + start : start + more}};
    }
    if (operation == "JOIN") {
        return {{words[2], joined_from(words, 3, words[1])}};
    }
    const bool output_is_first =
        util::has({"TIMESTAMP", "UUID", "MD5", "SHA1", "SHA256", "SHA512"}, operation);
    const auto& output = output_is_first ? words[1] : words[operation == "CONFIGURE" ? 2 : words.size() - 1];
    // A hole may stand for a download's checksum, which is the same in either case.
    const bool is_same =
        util::has({"TOLOWER", "TOUPPER", "STRIP"}, operation) && leading_hole(words[1]) == words[1];
    const auto result = is_same ? words[1] : is_known(words[1]) ? transformed(words) : std::nullopt;
    return {{output, result.value_or(derived_hole(words[1], output))}};
}

} // namespace mirror::scan::cmake
