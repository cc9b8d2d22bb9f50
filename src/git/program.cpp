#include "mirror/git/program.hpp"

#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::git {

const util::Path& program() {
    static const auto k_path = util::Environment::current().find_program("git");
    if (!k_path) {
        throw util::Error("git is not on PATH, and mirror needs it for repositories",
                          "Install git 2.7 or newer (apt install git), or add its folder to PATH.",
                          util::Error::Kind::local);
    }
    if (static const bool k_has_null_device = access("/dev/null", F_OK) == 0; !k_has_null_device) {
        throw util::Error("there is no /dev/null, and git does not start without it",
                          "In a chroot or a container, mount /dev.", util::Error::Kind::local);
    }
    return *k_path;
}

bool version_at_least(std::uint64_t major, std::uint64_t minor) {
    static const auto k_version = [] {
        const auto output = util::run({{program(), "version"}, clean_environment()}).output;
        const auto first = util::cut(util::cut(output, "version ").after, ".");
        return std::pair(util::parse_number(first.before).value_or(0),
                         util::parse_number(util::cut(first.after, ".").before).value_or(0));
    }();
    return k_version >= std::pair(major, minor);
}

util::Environment clean_environment() {
    const auto current = util::Environment::current();
    util::Environment clean;
    // A git installed without root may need these to start at all.
    for (const auto* name : {"PATH", "LD_LIBRARY_PATH", "GIT_EXEC_PATH"}) {
        if (const auto value = current.get(name); !value.empty()) {
            clean.set(name, value);
        }
    }
    clean.set("LC_ALL", "C");
    clean.set("GIT_CONFIG_NOSYSTEM", "1");
    clean.set("GIT_ATTR_NOSYSTEM", "1");
    clean.set("GIT_NO_REPLACE_OBJECTS", "1");
    return clean;
}

util::Environment unattended_environment() {
    auto environment = util::Environment::current();
    environment.set("LC_ALL", "C");
    environment.set("GIT_TERMINAL_PROMPT", "0");
    environment.set("GIT_ASKPASS", "");
    environment.set("GCM_INTERACTIVE", "never");
    return environment;
}

std::string failure_reason(const util::Outcome& outcome) {
    constexpr std::size_t k_most_lines = 3;
    util::Strings reasons;
    const auto errors = util::replace_all(outcome.errors, "\r", "\n");
    for (auto line : util::split(errors, '\n')) {
        const bool is_error = util::consume_prefix(line, "fatal: ") || util::consume_prefix(line, "error: ");
        if ((is_error || line.starts_with("ssh: ") || util::contains(line, "Permission denied")) &&
            reasons.size() < k_most_lines) {
            util::add_once(reasons, util::trim(line));
        }
    }
    return reasons.empty() ? fmt::format("git exited with status {}", outcome.status)
                           : util::join(reasons, "; ");
}

std::string stored_login(const util::Url& url) {
    if (util::has_control_character(util::percent_decode(url.target()))) {
        return {}; // An old git would let a line break inject another host's name.
    }
    const auto question = fmt::format("url={}\n\n", url.str());
    const auto outcome =
        util::run({{program(), "credential", "fill"}, unattended_environment()}, {.input = question});
    const auto field = [&](std::string_view start) {
        return util::percent_encode(util::cut(util::cut(outcome.output, start).after, "\n").before);
    };
    return outcome.status == 0 ? fmt::format("{}:{}", field("\nusername="), field("\npassword=")) : "";
}

} // namespace mirror::git
