// Reports the downloads that upstream has failed to give the daemon.

#include "checks.hpp"

#include <fmt/core.h>

namespace mirror::doctor {

Findings judge_upstream(const util::json::object& page, const std::string& daemon_url) {
    constexpr std::size_t k_most_named = 10;
    if (page.empty()) {
        return {{"upstream", Verdict::skipped, "this daemon is too old to list its failures; see its log"}};
    }
    const util::JsonFields fields(page);
    const auto failures = fields.objects("failures");
    const Remedy remedy = {
        "The fault lies beyond this machine: with that site, or the daemon's link, name server or "
        "parent proxy. It is no longer reported once that URL works. The dashboard lists them all:",
        {daemon_url + '/'}};
    Findings findings;
    std::size_t recent = 0;
    auto worst_unnamed = Verdict::warning;
    for (const auto& failure : failures) {
        const auto verdict = failure.flag("site_is_back") ? Verdict::warning : Verdict::failed;
        if (failure.flag("recent") && recent >= k_most_named && verdict == Verdict::failed) {
            worst_unnamed = verdict;
        }
        if (failure.flag("recent") && ++recent <= k_most_named) {
            findings.push_back(
                {"upstream", verdict,
                 fmt::format("the daemon could not get {} ({}, last at {}): {}{}", failure.string("url"),
                             util::count_of(failure.number("count"), "time"),
                             util::timestamp(static_cast<std::time_t>(failure.number("last"))),
                             failure.string("cause"),
                             failure.flag("stale") ? "; it served an older copy" : ""),
                 remedy});
        }
    }
    if (recent > k_most_named) {
        findings.push_back({"upstream", worst_unnamed,
                            "it failed for " + util::count_of(recent - k_most_named, "more URL"), remedy});
    }
    if (recent == 0) {
        findings.push_back({"upstream", Verdict::ok,
                            failures.empty() ? "the daemon knows of no failure"
                                             : "nothing has failed lately; the dashboard lists " +
                                                   util::count_of(failures.size(), "earlier failure")});
    }
    return findings;
}

} // namespace mirror::doctor
