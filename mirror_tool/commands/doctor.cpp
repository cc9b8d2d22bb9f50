#include "mirror/client/doctor/examine.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::tool {
namespace {

using doctor::Verdict;

std::string_view word_for(Verdict verdict) {
    constexpr std::array k_words = {"ok", "skipped", "warning", "failed"}; // In the order of Verdict.
    return k_words.at(static_cast<std::size_t>(verdict));
}

/// Consecutive findings with the same remedy print it once, after the last of them.
void print_findings(const doctor::Findings& findings) {
    constexpr std::size_t k_margin = 22;
    std::size_t failures = 0;
    std::size_t warnings = 0;
    for (std::size_t i = 0; i < findings.size(); ++i) {
        const auto& [check, verdict, message, remedy] = findings[i];
        failures += verdict == Verdict::failed ? 1U : 0U;
        warnings += verdict == Verdict::warning ? 1U : 0U;
        const auto word = word_for(verdict);
        const auto tone = verdict == Verdict::failed    ? Tone::error
                          : verdict == Verdict::warning ? Tone::warning
                                                        : Tone::good;
        print_bytes(fmt::format("{}{:<{}}{:<13}{}\n", paint(tone, word, Stream::output), "", 9 - word.size(),
                                check, util::printable(message)));
        if (remedy.advice.empty() || (i + 1 < findings.size() && findings[i + 1].remedy == remedy)) {
            continue;
        }
        print_line(std::string(k_margin, ' ') + util::printable(remedy.advice));
        for (const auto& command : remedy.commands) {
            print_line(std::string(k_margin + 2, ' ') + util::printable(command));
        }
    }
    print_line(fmt::format("\n{}{}.", failures == 0 ? "No fault" : util::count_of(failures, "fault"),
                           warnings == 0 ? "" : ", and " + util::count_of(warnings, "warning")));
}

util::json::object diagnosis_json(const doctor::Report& report) {
    util::json::array checks;
    for (const auto& [check, verdict, message, remedy] : report.findings) {
        checks.push_back(util::json::object{{"check", check},
                                            {"status", word_for(verdict)},
                                            {"message", message},
                                            {"remedy", remedy.advice},
                                            {"commands", util::to_json(remedy.commands)}});
    }
    util::json::object object = {
        {"ok", !doctor::has_failure(report.findings)}, {"server", nullptr}, {"checks", checks}};
    if (report.server) {
        object["server"] = "http://" + report.server->host_and_port();
    }
    return object;
}

class Doctor : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("--server", "URL", m_server,
                   "The daemon [the one that the proxy variables lead to, if any]");
        syntax.details =
            "It checks the daemon, the proxy variables, each tool's settings and trust, the clock, git, the "
            "disks, the store and what has failed upstream, and exits 1 if anything failed.";
        syntax.examples = {"mirror doctor", "mirror doctor --server http://10.0.0.5:3143",
                           "mirror run frame.mirror -- mirror doctor"};
    }

    int run(const Invocation& invocation) override {
        const auto report = doctor::examine({util::Environment::current(),
                                             m_server ? std::optional(parse_server(*m_server)) : std::nullopt,
                                             invocation.store_option});
        if (invocation.json) {
            print_json(diagnosis_json(report));
        } else {
            print_findings(report.findings);
            if (!report.server && report.findings.at(0).verdict == Verdict::skipped) {
                print_line(
                    "No daemon was checked. If this shell should use one, add --server http://SERVER:3143");
            }
        }
        return doctor::has_failure(report.findings) ? k_exit_failed : k_exit_done;
    }

private:
    std::optional<std::string> m_server;
};

} // namespace

std::unique_ptr<Command> make_doctor() {
    return std::make_unique<Doctor>();
}

} // namespace mirror::tool
