#include "machine.hpp"
#include "mirror/util/process.hpp"
#include "shell.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::doctor {
namespace {

using Version = std::pair<std::uint64_t, std::uint64_t>;

constexpr Version k_oldest_git = {2, 7};
constexpr std::array<std::pair<Version, std::string_view>, 3> k_git_features = {{
    {{2, 11}, "--deepen (by which `pack` resumes a large repository), --shallow-since"},
    {{2, 17}, "partial clones"},
    {{2, 18}, "protocol v2"},
}};

Cure get_git(std::string_view advice) {
    return {std::string(advice), {"sudo apt-get install git"}};
}

} // namespace

Finding check_git_version(const util::Environment& environment, const std::stop_token& stop) {
    const std::string check = "git-version";
    const auto program = environment.find_program("git");
    if (!program) {
        return {check, Verdict::failed, "git is not on PATH, and mirror needs it for repositories",
                get_git("Add the folder of git 2.7 or newer to PATH, or install it:")};
    }
    const auto outcome = util::run({{*program, "version"}, environment}, {.stop = stop});
    const auto text = util::cut(util::trim(util::cut(outcome.output, "version ").after), " ").before;
    const auto first = util::cut(text, ".");
    const auto major = util::parse_number(first.before);
    const auto minor = util::parse_number(util::cut(first.after, ".").before);
    if (outcome.status != 0 || !major || !minor) {
        return {check, Verdict::failed,
                fmt::format("{} does not give its version: it exits with {}{}{}", program->string(),
                            outcome.status, outcome.errors.empty() ? "" : ", saying ",
                            without_logins(util::trim(outcome.errors))),
                get_git("Put a working git first on PATH, or install one:")};
    }
    const Version version = {*major, *minor};
    const auto what = fmt::format("{} is {}", program->string(), text);
    if (version < k_oldest_git) {
        return {check, Verdict::failed, what + ", and mirror needs 2.7 or newer",
                get_git("Put a newer git first on PATH, or upgrade it:")};
    }
    util::Strings lacking;
    for (const auto& [since, feature] : k_git_features) {
        if (version < since) {
            lacking.emplace_back(feature);
        }
    }
    if (lacking.empty()) {
        return {check, Verdict::ok, what};
    }
    return {check, Verdict::warning,
            fmt::format("{}, which works, but without {}", what, util::join(lacking, ", ")),
            get_git("For those, put git 2.18 or newer first on PATH, or upgrade it:")};
}

} // namespace mirror::doctor
