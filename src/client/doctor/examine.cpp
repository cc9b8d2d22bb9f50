#include "mirror/client/doctor/examine.hpp"

#include "background_task.hpp"
#include "machine.hpp"
#include "roots.hpp"
#include "shell.hpp"
#include "tool.hpp"
#include "variables.hpp"

#include <fmt/core.h>

#include <list>

namespace mirror::doctor {
namespace {

/// Enough for pip to start on a small board, while the other checks run.
constexpr std::chrono::seconds k_check_limit{20};

/// Checks that run side by side, and report in the order in which they were added.
class Round {
public:
    /// `work` must own all that it uses.
    void add(const std::string& check, std::function<Findings(std::stop_token)> work) {
        m_checks.emplace_back(std::piecewise_construct, std::tuple(check), std::tuple(std::move(work)));
    }

    void add(const Findings& known) {
        add("", [known](const auto&) { return known; });
    }

    Findings finish() {
        const auto deadline = after(k_check_limit);
        Findings all;
        for (auto& [check, task] : m_checks) {
            try {
                const Finding late = {
                    check,
                    Verdict::warning,
                    fmt::format("the check did not end within {} seconds", k_check_limit.count()),
                    {"Look for a program that hangs, a busy machine, or a network disk that is gone."}};
                const auto findings = task.result_by(deadline).value_or(Findings{late});
                all.insert(all.end(), findings.begin(), findings.end());
            } catch (const std::exception& error) {
                const auto* own = dynamic_cast<const util::Error*>(&error);
                all.push_back({check, Verdict::failed, error.what(), {own != nullptr ? own->remedy() : ""}});
            }
        }
        return all;
    }

private:
    std::list<std::pair<std::string, BackgroundTask<Findings>>> m_checks;
};

void add_client_checks(Round& round, const Client& client) {
    const auto tunnel = check_tunnel(client.daemon);
    round.add({tunnel});
    round.add(check_variables(client));
    round.add("authority", [client](const auto&) { return check_trust_variables(client); });
    // Where the tunnel fails, so would every tool, through no fault of its own.
    const bool may_try = tunnel.verdict == Verdict::ok;
    for (const auto& tool : known_tools()) {
        round.add(tool.name, [=](const auto& stop) { return check_tool(tool, client, may_try, stop); });
    }
}

} // namespace

Report examine(const Subject& subject) {
    const auto visit = find_daemon(subject);
    const auto& daemon = visit.daemon;
    const auto& environment = subject.environment;
    Round round;
    round.add({visit.finding});
    if (daemon) {
        add_client_checks(round, {environment, *daemon, set_up_again(environment, daemon->url)});
    } else {
        round.add(check_variables_for_packing(environment));
        round.add("authority", [=](const auto&) { return check_trust_variables_for_packing(environment); });
    }
    round.add({judge_clock(daemon ? daemon->clocks : Clocks{http::now()})});
    round.add("git-version",
              [=](const auto& stop) { return Findings{check_git_version(environment, stop)}; });
    round.add("store", [=](const auto&) { return Findings{check_store(subject, daemon.has_value())}; });
    round.add("store-disk", [=](const auto&) { return check_store_disk(subject); });
    round.add("tmp-disk", [=](const auto&) { return Findings{check_temporary_disk(environment)}; });
    if (daemon) {
        round.add({check_daemon_disk(*daemon)});
    }
    return {daemon ? std::optional(daemon->url) : std::nullopt, round.finish()};
}

} // namespace mirror::doctor
