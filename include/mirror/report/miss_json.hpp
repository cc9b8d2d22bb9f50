#pragma once

#include "mirror/store/misses.hpp"
#include "mirror/util/json.hpp"

namespace mirror::report {

/// What `mirror misses --json` prints, and /api/v1/misses gives.
util::json::object misses_json(const std::vector<model::Miss>& misses);

/// Parses that JSON from an untrusted server, so all text is truncated, escaped and masked as a daemon would
/// do it. Throws an Error if it is not a list of misses.
std::vector<model::Miss> parse_misses(std::string_view text);

} // namespace mirror::report
