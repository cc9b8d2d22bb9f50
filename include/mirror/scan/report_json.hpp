#pragma once

#include "mirror/scan/scan.hpp"
#include "mirror/util/json.hpp"

namespace mirror::scan {

/// What `mirror scan --json` prints.
util::json::object to_json(const Report& report);

} // namespace mirror::scan
