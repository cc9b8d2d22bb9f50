#pragma once

#include "mirror/util/text.hpp"

namespace mirror::doctor {

enum class Verdict { ok, skipped, warning, failed };

struct Cure {
    std::string advice{};
    /// To paste into a shell.
    util::Strings commands{};

    bool operator==(const Cure&) const = default;
};

/// What one check found. It holds no password.
struct Finding {
    /// Such as "daemon" or "curl". A check that finds several faults has a Finding for each.
    std::string check;
    Verdict verdict;
    std::string message;
    Cure cure{};
};

using Findings = std::vector<Finding>;

inline bool has_failure(const Findings& findings) {
    return std::any_of(findings.begin(), findings.end(),
                       [](const auto& finding) { return finding.verdict == Verdict::failed; });
}

} // namespace mirror::doctor
