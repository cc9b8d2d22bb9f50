#pragma once

#include "mirror/store/misses.hpp"
#include "mirror/util/json.hpp"

namespace mirror::report {

/// What `mirror misses --json` prints, and /api/v1/misses gives.
util::json::object misses_json(const std::vector<model::Miss>& misses);

/// Reads that back from a server that may send anything: text is cut, escaped and masked as a daemon's own
/// would be. Throws an Error if it is no such list.
std::vector<model::Miss> parse_misses(std::string_view text);

} // namespace mirror::report
