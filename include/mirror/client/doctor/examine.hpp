#pragma once

#include "mirror/client/doctor/finding.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

namespace mirror::doctor {

struct Subject {
    util::Environment environment;
    /// Without one, it is the daemon that the proxy variables lead to, if any.
    std::optional<util::Url> server;
    /// Empty for the default.
    util::Path store;
};

struct Report {
    /// The daemon that answered.
    std::optional<util::Url> server;
    Findings findings;
};

/// Checks this shell and this machine, and their way to a daemon. It makes no store, adds no miss, and gives
/// up on whatever does not answer.
Report examine(const Subject& subject);

} // namespace mirror::doctor
