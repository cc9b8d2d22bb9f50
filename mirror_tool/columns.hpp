#pragma once

#include <string>
#include <string_view>

// How wide valid UTF-8 is on a terminal. wcwidth needs a locale, which a static program may not find.
namespace mirror::tool {

/// Chinese, Japanese, Korean and emoji take two columns, and combining marks none.
std::size_t columns_of(std::string_view text);

/// Adds spaces up to that width.
std::string pad_to(std::string_view text, std::size_t columns);

/// As much of the start, or of the end, as fits.
std::string_view first_columns(std::string_view text, std::size_t columns);
std::string_view last_columns(std::string_view text, std::size_t columns);

} // namespace mirror::tool
