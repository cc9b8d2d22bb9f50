#pragma once

#include "mirror/client/doctor/finding.hpp"
#include "mirror/net/http/date.hpp"

namespace mirror::doctor {

struct Validity {
    http::Time from;
    http::Time until;

    bool covers(http::Time time) const { return from <= time && time <= until; }
};

struct Clocks {
    http::Time own;
    /// At the same moment.
    std::optional<http::Time> daemon{};
    std::optional<Validity> authority{};
};

Finding judge_clock(const Clocks& clocks);

} // namespace mirror::doctor
