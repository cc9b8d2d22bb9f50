#pragma once

#include "mirror/util/text.hpp"

#include <map>

// Each gives nothing for a pattern that is malformed or would take too long.

namespace mirror::scan::cmake {

/// The first match and then its groups; empty if there is no match.
std::optional<util::Strings> regex_match(const std::string& pattern, const std::string& text);
std::optional<std::string> regex_replace(const std::string& pattern, const std::string& replacement,
                                         const std::string& text);

/// CMAKE_MATCH_0 and the rest after a match; holes after one that could not be made.
std::map<std::string, std::string> match_variables(const std::optional<util::Strings>& groups);

} // namespace mirror::scan::cmake
