#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

#include <algorithm>

namespace mirror::doctor {

enum class Verdict { ok, skipped, warning, failed };

struct Remedy {
    std::string advice{};
    /// Commands that the user can paste into a shell.
    util::Strings commands{};

    bool operator==(const Remedy&) const = default;
};

/// What one check found. It never contains a password.
struct Finding {
    /// Such as "daemon" or "curl". A check that finds several faults has a Finding for each.
    std::string check;
    Verdict verdict;
    std::string message;
    Remedy remedy{};
};

using Findings = std::vector<Finding>;

inline bool has_failure(const Findings& findings) {
    return std::ranges::any_of(findings,
                               [](const auto& finding) { return finding.verdict == Verdict::failed; });
}

/// What to examine.
struct Subject {
    util::Environment environment;
    /// If unset, the daemon is looked for in the proxy variables.
    std::optional<util::Url> server;
    /// Empty for the default.
    util::Path store;
};

struct Report {
    /// The daemon that answered.
    std::optional<util::Url> server;
    Findings findings;
};

/// Checks this shell, this machine and their connection to a daemon. It never creates a store or records a
/// miss, and it gives up on anything that hangs.
Report examine(const Subject& subject);

struct Validity {
    http::Time from;
    http::Time until;

    bool covers(http::Time time) const { return from <= time && time <= until; }
};

struct Clocks {
    http::Time own;
    /// The daemon's time when `own` was read.
    std::optional<http::Time> daemon{};
    /// When the daemon's CA certificate is valid.
    std::optional<Validity> authority{};
};

Finding judge_clock(const Clocks& clocks);

} // namespace mirror::doctor
