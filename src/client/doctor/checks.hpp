#pragma once

#include "mirror/client/doctor/examine.hpp"
#include "mirror/util/json.hpp"

#include <stop_token>

namespace mirror::doctor {

/// The daemon serves its own pages for this host, so a test request records no miss and fetches nothing.
constexpr std::string_view k_test_host = "mirror.invalid";

struct DiskSpace {
    std::uint64_t total = 0;
    std::uint64_t free = 0;
};

/// What a daemon reports about itself.
struct Daemon {
    /// Its user info is the login that the daemon took, if any.
    util::Url url;
    /// Its HOST:PORT, and any other by which the proxy variables reach it.
    util::Strings addresses{};
    /// The CA certificate, in DER.
    std::string authority{};
    util::Strings direct{};
    Clocks clocks{};
    std::optional<DiskSpace> disk{};
    /// False for an older daemon, which would list `k_test_host` as a miss or try to fetch it.
    bool serves_test_host = false;
    /// Empty for an offline daemon.
    Findings upstream{};

    std::string proxy_url() const { return "http://" + url.host_and_port(); }
    /// For test commands, and never for a message.
    std::string proxy_with_login() const;
    /// With placeholders for any login.
    std::string proxy_to_show() const {
        return url.user_info.empty() ? proxy_url() : "http://NAME:PASSWORD@" + url.host_and_port();
    }
    /// True if a proxy setting with this value points at the daemon.
    bool is_at(std::string_view proxy) const;
    /// True if clients should reach `host` directly.
    bool is_bypassed_for(std::string_view host) const;
};

/// A shell, and the daemon that its programs should use.
struct Client {
    util::Environment environment;
    Daemon daemon;
    /// Tells the user to run `mirror env` again, which overrides most tools' own files.
    Remedy set_up;
};

/// One value from a variable or a file.
struct Setting {
    /// Such as "PIP_CERT" or "cacert in /home/u/.curlrc".
    std::string source;
    std::string value;
    /// How to remove or override it.
    Remedy remedy;
};

// daemon.cpp: whether the daemon can be reached.

struct Discovery {
    std::optional<Daemon> daemon;
    Finding finding;
};

/// Asks `subject.server`, or else the servers in the proxy variables.
Discovery find_daemon(const Subject& subject);
/// Checks that the daemon takes the logins in the proxy variables, if it asks for one.
Findings check_logins(const Client& client);
/// Checks that HTTPS works through the daemon for a client that trusts it.
Finding check_tunnel(const Daemon& daemon);

// upstream.cpp: what fails beyond the daemon.

/// `page` is /api/v1/failures, or empty if the daemon lacks that.
Findings judge_upstream(const util::json::object& page, const std::string& daemon_url);

// variables.cpp: the shell's proxy and certificate variables. A shell with no daemon is checked for `pack`.

Findings check_proxy_variables(const Client& client);
Findings check_proxy_variables_for_packing(const util::Environment& environment);
/// Reports, under `check`, the hosts that a no_proxy list wrongly keeps from the daemon.
Findings check_no_proxy(const std::string& check, const Setting& list, const Daemon& daemon);
Findings check_trust_variables(const Client& client);
Findings check_trust_variables_for_packing(const util::Environment& environment);
/// The trust store that Java would use, which is the last one in `options`.
std::string java_trust_store(const std::string& options);
bool system_trusts(const Daemon& daemon);
/// A phrase such as "which is gone", or nothing if the file holds the daemon's CA certificate.
std::optional<std::string> roots_fault(const util::Path& file, const Daemon& daemon);

// machine.cpp: what mirror itself needs of a machine.

Finding check_git_version(const util::Environment& environment, const std::stop_token& stop);
/// A client of a daemon needs no store, so with `is_client` a fault in the default store is only a warning.
Finding check_store(const Subject& subject, bool is_client);
Findings check_store_disk(const Subject& subject);
Finding check_temporary_disk(const util::Environment& environment);
Finding check_daemon_disk(const Daemon& daemon);

// shell.cpp: reading the user's settings, and showing them without passwords.

/// Nothing if `file` is unreadable, or is something like a pipe, on which a read could block.
std::optional<std::string> read_regular_file(const util::Path& file);
/// Parses a proxy setting, and drops its login. Nothing if the value is not an address.
std::optional<util::Url> parse_proxy(std::string_view value);
std::string show_proxy(std::string_view value);
/// Removes anything that may be a password from another program's message.
std::string without_logins(std::string_view message);
/// The command that runs this program, which is not on PATH if it was extracted from a bundle.
std::string own_command(const util::Environment& environment);

} // namespace mirror::doctor
