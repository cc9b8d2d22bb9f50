#pragma once

#include "mirror/report/difference.hpp"
#include "mirror/util/json.hpp"

// A Difference as text and as JSON.

namespace mirror::report {

struct Section {
    std::string heading;
    /// Each is safe to print as one line.
    util::Strings lines{};
    /// It lists what should have stayed the same.
    bool is_alarming = false;
};

/// Those that have any lines, the alarming one first.
std::vector<Section> sections_of(const Difference& difference);

/// Such as "2 added, 1 changed", counting packages, repositories and other files.
std::string summary_of(const Difference& difference);

util::json::object difference_json(const Difference& difference);

} // namespace mirror::report
