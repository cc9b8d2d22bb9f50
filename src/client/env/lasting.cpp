#include "mirror/client/env/lasting.hpp"

#include "containers.hpp"
#include "machine.hpp"
#include "mirror/util/error.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::env {
namespace {

std::string heading(const Setup& setup, std::string_view file) {
    return fmt::format("# Save this as {}, or merge it into that.\n{}", file, login_warning(setup, "#"));
}

std::string for_pip(const Setup& setup) {
    const auto start = heading(setup, "~/.config/pip/pip.conf") + "[global]\n";
    // A pip proxy would also get the requests for direct hosts. Using the daemon as the index avoids that,
    // but its index never fetches, so a caching daemon must still be a proxy.
    if (setup.direct.empty() || setup.is_caching) {
        return start + fmt::format("proxy = {}\ncert = {}\n{}", setup.proxy(), in_folder(k_roots_name),
                                   setup.direct.empty()
                                       ? ""
                                       : fmt::format("# For an index on {}, give pip --proxy \"\".\n",
                                                     util::join(setup.direct, " or ")));
    }
    return start + fmt::format("index-url = {}/simple\ntrusted-host = {}\n", setup.server_with_login(),
                               util::cut(setup.server, "://").after);
}

std::string for_conda(const Setup& setup) {
    return fmt::format("{}ssl_verify: \"{}\"\n{}", heading(setup, "~/.condarc"), in_folder(k_roots_name),
                       conda_proxy_servers(setup));
}

/// Uses /fetch/, because git's configuration cannot exempt every port of a host from a proxy.
std::string for_git(const Setup& setup) {
    auto text = "# Add this to ~/.gitconfig.\n" + login_warning(setup, "#");
    for (const auto& [section, subsection, name, value] : git_through_fetch(setup)) {
        text += fmt::format("[{}{}]\n\t{} = \"{}\"\n", section,
                            subsection.empty() ? "" : fmt::format(" \"{}\"", subsection), name, value);
    }
    return text;
}

std::string for_bazel(const Setup& setup) {
    auto text = "# Add this to ~/.bazelrc.\n" + login_warning(setup, "#") +
                bazel_startup_line("-Djavax.net.ssl.trustStore=" + in_folder(k_truststore_name));
    for (const auto& option : java_proxy_options(setup)) {
        text += bazel_startup_line(option);
    }
    if (setup.login) { // Bazel takes a login only from these variables.
        text += fmt::format(
            "common --repo_env=http_proxy={0} --repo_env=https_proxy={0} --repo_env=no_proxy={1}\n",
            setup.proxy(), util::join(setup.unproxied_hosts(), ","));
    }
    return text;
}

std::string for_uv(const Setup& setup) {
    auto text = fmt::format(
        R"({0}# Uv's file cannot name an authority, so this has it use the system's. `mirror env --for system` adds the
# mirror's to those. Without root, set SSL_CERT_FILE to {1}
# Older versions call it native-tls.
system-certs = true
http-proxy = "{2}"
https-proxy = "{2}"
no-proxy = ["{3}"]
)",
        heading(setup, "~/.config/uv/uv.toml"), in_folder(k_roots_name), setup.proxy(),
        util::join(setup.unproxied_hosts(), R"(", ")"));
    if (setup.is_offline) { // Only for `uv pip`, since a project's lock file would record the index.
        text += fmt::format("\n# With this, `uv pip` needs no authority.\n[pip]\nindex-url = \"{}/simple\"\n",
                            setup.server_with_login());
    }
    return text;
}

std::string for_npm(const Setup& setup) {
    return fmt::format("{0}proxy={1}\nhttps-proxy={1}\nnoproxy={2}\ncafile=\"{3}\"\n",
                       heading(setup, "~/.npmrc"), setup.proxy(), util::join(setup.unproxied_hosts(), ","),
                       in_folder(k_roots_name));
}

std::string for_cargo(const Setup& setup) {
    return fmt::format(R"({}{}[http]
proxy = "{}"
cainfo = "{}"

# Git dependencies need `mirror env --for git` too.
[net]
git-fetch-with-cli = true
)",
                       heading(setup, "~/.cargo/config.toml"),
                       setup.direct.empty()
                           ? ""
                           : fmt::format("# For a registry on a direct host, set no_proxy={}\n",
                                         util::join(setup.direct, ",")),
                       setup.proxy(), in_folder(k_roots_name));
}

std::string for_maven(const Setup& setup) {
    return fmt::format(
        "<!-- Save this as ~/.m2/settings.xml, or merge it into that. Maven also needs the line in\n"
        "     ~/.mavenrc that `mirror env` showed with it.\n{}-->\n{}",
        login_warning(setup, "    "), maven_settings(setup));
}

std::string maven_instructions(const Setup& /*setup*/) {
    // MAVEN_OPTS cannot hold a path with a space.
    return fmt::format(R"(Maven's settings cannot name an authority, so also add this line to ~/.mavenrc:
  export JAVA_TOOL_OPTIONS="${{JAVA_TOOL_OPTIONS-}} -Djavax.net.ssl.trustStore=\"{}\"")",
                       in_folder(k_truststore_name));
}

struct Tool {
    std::string_view name;
    std::string (*configuration)(const Setup&);
    std::string (*instructions)(const Setup&) = nullptr;
};

constexpr std::array k_tools = std::to_array<Tool>({
    {"apt", for_apt},
    {"pip", for_pip},
    {"conda", for_conda},
    {"git", for_git},
    {"bazel", for_bazel},
    {"uv", for_uv},
    {"npm", for_npm},
    {"cargo", for_cargo},
    {"maven", for_maven, maven_instructions},
    {"docker", for_docker, docker_instructions},
    {"containerd", for_containerd},
    {"podman", for_podman},
    {"systemd", for_systemd},
    {"system", for_system},
});

const Tool& require_tool(std::string_view name) {
    for (const auto& tool : k_tools) {
        if (tool.name == name) {
            return tool;
        }
    }
    throw util::Error(fmt::format("there is no lasting configuration for \"{}\"", name),
                      fmt::format("Name one of these: {}.", util::join(lasting_tools(), ", ")),
                      util::Error::Kind::usage);
}

} // namespace

util::Strings lasting_tools() {
    util::Strings names;
    for (const auto& tool : k_tools) {
        names.emplace_back(tool.name);
    }
    return names;
}

bool is_for_all_users(std::string_view tool) {
    return tool == "apt" || tool == "podman" || tool == "system";
}

std::string lasting_configuration(const Setup& setup, std::string_view tool) {
    return require_tool(tool).configuration(setup);
}

std::string lasting_instructions(const Setup& setup, std::string_view tool) {
    const auto& known = require_tool(tool);
    return known.instructions == nullptr ? "" : known.instructions(setup);
}

} // namespace mirror::env
