#pragma once

#include "mirror/client/env/setup.hpp"

// Settings of individual tools, shared by the shell setup and the permanent configuration files.

namespace mirror::env {

/// Matches the keys of git's per-site proxies.
constexpr const char* k_git_site_proxies = R"(^http\..+\.proxy$)";

/// Maven 3.9, and Maven 4 with its Apache transport, ignore Java's proxy unless told. The last option hides
/// the warning that 3.9 then prints for each download. They are not in MAVEN_OPTS, which ~/.mavenrc replaces.
constexpr std::string_view k_maven_options =
    "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true "
    "-Dorg.slf4j.simpleLogger.log.org.eclipse.aether.transport.http.HttpTransporter=error";

/// Without this, Java sends a proxy no Basic login for https.
constexpr std::string_view k_java_basic_option = "-Djdk.http.auth.tunneling.disabledSchemes=";

/// A comment that says that its file holds a password; empty if there is no login.
std::string login_warning(const Setup& setup, std::string_view comment_mark);

std::string in_folder(std::string_view name);
/// Puts brackets around an IPv6 address.
std::string host_in_url(const std::string& host);

util::Strings java_proxy_options(const Setup& setup);
/// A bazelrc line that passes `option` to Bazel's JVM.
std::string bazel_startup_line(std::string_view option);
/// The lines of an apt.conf that suit an offline daemon's indexes, each after `prefix`; none for another
/// daemon.
std::string apt_index_settings(const Setup& setup, std::string_view prefix);
std::string conda_proxy_servers(const Setup& setup);
/// A settings.xml that names the daemon as the proxy.
std::string maven_settings(const Setup& setup);

/// SECTION.SUBSECTION.NAME = VALUE
struct GitSetting {
    std::string section;
    std::string subsection;
    std::string name;
    std::string value;
};
using GitSettings = std::vector<GitSetting>;

/// How fetches of ssh URLs get to the daemon: as http ones, or through the remote helper in `k_folder`.
enum class SshFetches { rewritten, by_helper };

/// Git uses the daemon as its proxy, and must trust its authority.
GitSettings git_through_proxy(const Setup& setup, SshFetches ssh);
/// Git's URLs are rewritten to plain http ones on the daemon, so git needs no authority.
GitSettings git_through_fetch(const Setup& setup);
/// The value of GIT_CONFIG_PARAMETERS.
std::string as_parameters(const GitSettings& settings);

} // namespace mirror::env
