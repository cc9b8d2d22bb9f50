#include "mirror/client/doctor/examine.hpp"

#include "background_task.hpp"
#include "checks.hpp"
#include "mirror/client/env/login.hpp"
#include "mirror/util/error.hpp"
#include "tool.hpp"

#include <fmt/core.h>

#include <list>

namespace mirror::doctor {
namespace {

/// Enough for pip to start on a small board, while the other checks run.
constexpr std::chrono::seconds k_check_limit{20};

/// Runs checks in parallel, and reports their findings in the order in which they were added.
class CheckRunner {
public:
    /// `work` must own everything that it uses, since it may be abandoned.
    void add(const std::string& check, std::function<Findings(std::stop_token)> work) {
        m_checks.emplace_back(std::piecewise_construct, std::tuple(check), std::tuple(std::move(work)));
    }

    void add(const Findings& known) {
        add("", [known](const auto&) { return known; });
    }

    Findings finish() {
        const auto deadline = std::chrono::steady_clock::now() + k_check_limit;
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

Remedy set_up_again(const util::Environment& environment, const Daemon& daemon) {
    const bool finds_login = env::stored_login(daemon.url, environment) == daemon.url.user_info;
    const auto command =
        fmt::format("{} env --server {}", own_command(environment),
                    util::shell_quote(finds_login ? daemon.proxy_url() : daemon.proxy_to_show()));
    return {"Set this shell up for the daemon:",
            {environment.get("SHELL").ends_with("fish") ? command + " --shell fish | source"
                                                        : fmt::format("eval \"$({})\"", command)}};
}

void add_client_checks(CheckRunner& runner, const Client& client) {
    const auto tunnel = check_tunnel(client.daemon);
    runner.add({tunnel});
    runner.add(check_proxy_variables(client));
    runner.add("login", [client](const auto&) { return check_logins(client); });
    runner.add("authority", [client](const auto&) { return check_trust_variables(client); });
    // If the tunnel fails, every test command would fail too, and its tool would wrongly be blamed.
    const bool may_run = tunnel.verdict == Verdict::ok;
    for (const auto& tool : known_tools()) {
        runner.add(tool.name, [=](const auto& stop) { return check_tool(tool, client, may_run, stop); });
    }
}

} // namespace

Report examine(const Subject& subject) {
    const auto discovery = find_daemon(subject);
    const auto& daemon = discovery.daemon;
    const auto& environment = subject.environment;
    CheckRunner runner;
    runner.add({discovery.finding});
    if (daemon) {
        add_client_checks(runner, {environment, *daemon, set_up_again(environment, *daemon)});
    } else {
        runner.add(check_proxy_variables_for_packing(environment));
        runner.add("authority", [=](const auto&) { return check_trust_variables_for_packing(environment); });
    }
    runner.add({judge_clock(daemon ? daemon->clocks : Clocks{http::now()})});
    runner.add("git-version",
               [=](const auto& stop) { return Findings{check_git_version(environment, stop)}; });
    runner.add("store", [=](const auto&) { return Findings{check_store(subject, daemon.has_value())}; });
    runner.add("store-disk", [=](const auto&) { return check_store_disk(subject); });
    runner.add("tmp-disk", [=](const auto&) { return Findings{check_temporary_disk(environment)}; });
    if (daemon) {
        runner.add({check_daemon_disk(*daemon)});
        runner.add(daemon->upstream);
    }
    return {daemon ? std::optional(daemon->url) : std::nullopt, runner.finish()};
}

} // namespace mirror::doctor
