#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace mirror::util {

/// Reads RFC 3339, such as 2016-11-10T15:29:07Z.
std::optional<std::time_t> parse_timestamp(const std::string& text);

} // namespace mirror::util
