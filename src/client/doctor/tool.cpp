#include "tool.hpp"

#include "roots.hpp"
#include "shell.hpp"
#include "variables.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

/// Whatever the shell says, a trial reaches nothing but the daemon, and asks nothing of the user.
util::Environment trial_environment(const Client& client) {
    auto environment = client.environment;
    for (const auto* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
        environment.set(name, "http://" + client.daemon.url.host_and_port());
    }
    for (const auto* name : {"no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "PIP_REQUIREMENT",
                             "PIP_CONSTRAINT", "LANGUAGE"}) {
        environment.unset(name);
    }
    environment.set("LC_ALL", "C");
    environment.set("GIT_TERMINAL_PROMPT", "0");
    environment.set("PIP_REQUIRE_VIRTUALENV", "0");
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    return environment;
}

bool is_about_trust(std::string_view line) {
    const auto text = util::to_lower(line);
    return util::contains(text, "certificate") || util::contains(text, "cafile") ||
           util::contains(text, "ssl ca") || util::contains(text, "issuer");
}

/// The line of a failed trial's errors that says the most.
std::string complaint_of(const util::Outcome& outcome) {
    auto lines = util::split(outcome.errors, '\n');
    std::erase_if(lines, [](auto line) { return util::trim(line).empty(); });
    const auto found = std::find_if(lines.begin(), lines.end(), is_about_trust);
    return lines.empty() ? fmt::format("it exited with {}", outcome.status)
                         : std::string(util::trim(found == lines.end() ? lines.back() : *found));
}

/// Why, by its settings, the tool would refuse the daemon.
std::optional<Finding> distrust_in(const std::string& name, const Tool& tool, const Client& client) {
    if (tool.roots.empty()) {
        if (tool.is_unverified || (tool.reads_system_roots && system_trusts(client.daemon))) {
            return std::nullopt;
        }
        return Finding{name, Verdict::failed,
                       "it does not trust the daemon, whose authority nothing gives it", client.set_up};
    }
    const auto& [source, file, cure] = tool.roots[0];
    const auto fault = roots_fault(file, client.daemon);
    if (!fault) {
        return std::nullopt;
    }
    return Finding{name, Verdict::failed,
                   fmt::format("it does not trust the daemon: {} names {}, {}", source, file, *fault), cure};
}

Finding check_trust(const std::string& name, const Tool& tool, const Client& client, bool may_try,
                    const std::stop_token& stop) {
    if (tool.trial.empty() || !may_try) {
        return distrust_in(name, tool, client)
            .value_or(Finding{name, Verdict::ok, "its settings lead to the daemon, and trust it"});
    }
    const auto outcome = util::run({tool.trial, trial_environment(client)}, {.stop = stop});
    if (outcome.status == 0) {
        return {name, Verdict::ok, "it fetched over https through the daemon"};
    }
    if (auto finding = distrust_in(name, tool, client)) {
        return *finding;
    }
    const auto complaint = complaint_of(outcome);
    if (is_about_trust(complaint)) {
        return {name, Verdict::failed, "it does not trust the daemon: " + without_logins(complaint),
                client.set_up};
    }
    util::Strings words;
    for (const auto& word : tool.trial) {
        words.push_back(util::shell_quote(word));
    }
    return {name,
            Verdict::warning,
            "it could not be tried: " + without_logins(complaint),
            {"To see all that it says:", {util::join(words, " ")}}};
}

} // namespace

void add_variable(std::vector<Setting>& settings, const Client& client, const std::string& name) {
    if (auto value = client.environment.get(name); !value.empty()) {
        settings.push_back({name, std::move(value), client.set_up});
    }
}

Findings check_tool(const KnownTool& known, const Client& client, bool may_try, const std::stop_token& stop) {
    const auto program = std::find_if(known.programs.begin(), known.programs.end(), [&](const auto& name) {
        return client.environment.find_program(name).has_value();
    });
    if (program == known.programs.end()) {
        return {};
    }
    const auto tool = known.read(client, *program, stop);
    auto findings = tool.remarks;
    for (const auto& [source, value, cure] : tool.proxies) {
        if (!client.daemon.is_at(value)) {
            findings.push_back(
                {known.name, Verdict::failed,
                 fmt::format("it bypasses the daemon: {} gives it {}", source, show_proxy(value)), cure});
        }
    }
    if (tool.exemptions) {
        const auto faults = check_exemptions(known.name, *tool.exemptions, client.daemon);
        findings.insert(findings.end(), faults.begin(), faults.end());
    }
    if (auto trust = check_trust(known.name, tool, client, may_try, stop);
        findings.empty() || trust.verdict != Verdict::ok) {
        findings.push_back(std::move(trust));
    }
    return findings;
}

} // namespace mirror::doctor
