#include "regex.hpp"

#include "text.hpp"

// Unlike std::regex, this one does not recurse, and gives up on patterns that explode.
#include <boost/regex.hpp>

namespace mirror::scan::cmake {
namespace {

/// In CMake, ^ and $ mean the ends of the whole text.
boost::regex compiled(const std::string& pattern) {
    return boost::regex(pattern, boost::regex::perl | boost::regex::no_mod_m);
}

} // namespace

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
    if (is_too_much(text.size(), replacement)) {
        return std::nullopt;
    }
    try {
        return boost::regex_replace(text, compiled(pattern), replacement, boost::format_sed);
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

std::map<std::string, std::string> match_variables(const std::optional<util::Strings>& groups) {
    constexpr std::size_t k_groups = 10;
    std::map<std::string, std::string> variables;
    for (std::size_t i = 0; i < k_groups; ++i) {
        const auto name = "CMAKE_MATCH_" + std::to_string(i);
        variables[name] = groups && i < groups->size() ? (*groups)[i] : hole(name);
    }
    return variables;
}

} // namespace mirror::scan::cmake
