#include "tool.hpp"

#include "mirror/util/process.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

/// Makes a test command contact only the daemon and never prompt, whatever the shell has set.
util::Environment test_environment(const Client& client) {
    auto environment = client.environment;
    for (const auto* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
        environment.set(name, client.daemon.proxy_with_login());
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

/// The most useful line of a failed test command's errors.
std::string main_error_line(const util::Outcome& outcome) {
    auto lines = util::split(outcome.errors, '\n');
    std::erase_if(lines, [](auto line) { return util::trim(line).empty(); });
    const auto found = std::ranges::find_if(lines, is_about_trust);
    return lines.empty() ? fmt::format("it exited with {}", outcome.status)
                         : std::string(util::trim(found == lines.end() ? lines.back() : *found));
}

/// A failure if the tool's settings show that it would reject the daemon's certificates.
std::optional<Finding> trust_fault(const std::string& name, const Tool& tool, const Client& client) {
    if (!tool.roots) {
        if (tool.skips_verification || (tool.reads_system_roots && system_trusts(client.daemon))) {
            return std::nullopt;
        }
        return Finding{name, Verdict::failed,
                       "it does not trust the daemon, whose authority nothing gives it", client.set_up};
    }
    const auto& [source, file, remedy] = *tool.roots;
    const auto fault = roots_fault(file, client.daemon);
    if (!fault) {
        return std::nullopt;
    }
    return Finding{name, Verdict::failed,
                   fmt::format("it does not trust the daemon: {} names {}, {}", source, file, *fault),
                   remedy};
}

Finding check_trust(const std::string& name, const Tool& tool, const Client& client, bool may_run,
                    const std::stop_token& stop) {
    if (tool.test_command.empty() || !may_run) {
        return trust_fault(name, tool, client)
            .value_or(Finding{name, Verdict::ok, "its settings lead to the daemon, and trust it"});
    }
    const auto outcome = util::run({tool.test_command, test_environment(client)}, {.stop = stop});
    if (outcome.status == 0) {
        return {name, Verdict::ok, "it fetched over https through the daemon"};
    }
    if (auto finding = trust_fault(name, tool, client)) {
        return *finding;
    }
    const auto error = main_error_line(outcome);
    if (is_about_trust(error)) {
        return {name, Verdict::failed, "it does not trust the daemon: " + without_logins(error),
                client.set_up};
    }
    util::Strings words;
    for (const auto& word : tool.test_command) {
        words.push_back(util::shell_quote(
            util::replace_all(word, client.daemon.proxy_with_login(), client.daemon.proxy_to_show())));
    }
    return {name,
            Verdict::warning,
            "it could not be tried: " + without_logins(error),
            {"To see all that it says:", {util::join(words, " ")}}};
}

} // namespace

Findings check_tool(const KnownTool& known, const Client& client, bool may_run, const std::stop_token& stop) {
    const auto program = std::ranges::find_if(
        known.programs, [&](const auto& name) { return client.environment.find_program(name).has_value(); });
    if (program == known.programs.end()) {
        return {};
    }
    const auto tool = known.read(client, *program, stop);
    auto findings = tool.other_findings;
    for (const auto& [source, value, remedy] : tool.proxies) {
        if (!client.daemon.is_at(value)) {
            findings.push_back(
                {known.name, Verdict::failed,
                 fmt::format("it bypasses the daemon: {} gives it {}", source, show_proxy(value)), remedy});
        }
    }
    if (tool.no_proxy) {
        const auto faults = check_no_proxy(known.name, *tool.no_proxy, client.daemon);
        findings.insert(findings.end(), faults.begin(), faults.end());
    }
    if (auto trust = check_trust(known.name, tool, client, may_run, stop);
        findings.empty() || trust.verdict != Verdict::ok) {
        findings.push_back(std::move(trust));
    }
    return findings;
}

} // namespace mirror::doctor
