#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mirror::http {

/// Seconds since 1970.
using Time = std::int64_t;

Time now();
std::string format_date(Time time);
/// Takes the three forms of RFC 9110, in any case, and nothing looser.
std::optional<Time> parse_date(std::string_view text);

} // namespace mirror::http
