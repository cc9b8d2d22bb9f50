#pragma once

#include "mirror/client/env/login.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

#include <array>

namespace mirror::env {

/// In a variable's value or a file's text, this stands for the folder that holds the files.
constexpr std::string_view k_folder = "@FOLDER@";
constexpr std::string_view k_truststore_name = "ca.jks";
constexpr std::string_view k_roots_name = "roots.pem";
constexpr std::string_view k_maven_settings_name = "settings.xml";
constexpr std::string_view k_condarc_name = "mirror-conda.yml";

/// The variables through which programs take a PEM file of trusted certificates.
inline constexpr std::array k_trust_variables = {
    "SSL_CERT_FILE",    "CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO",   "NODE_EXTRA_CA_CERTS", "npm_config_cafile",  "CONDA_SSL_VERIFY",
    "MAMBA_SSL_VERIFY", "CARGO_HTTP_CAINFO"};

struct Variable {
    std::string name;
    /// Empty to unset the variable.
    std::string value;
    /// If not empty, `value` is appended to an existing value, after this separator.
    std::string separator{};
};

/// A configuration file. If it replaces one of the system's, `text` follows a copy of that one, its base.
struct ConfigFile {
    std::string name;
    std::string text;
    /// The first readable one is copied. "$NAME" is the file that a variable names.
    util::Strings bases{};
};

/// A script that goes first on PATH.
struct Wrapper {
    std::string name;
    std::string text;
    /// The real program that it runs.
    std::string program = name;

    /// Each wrapper has its own folder, so that PATH gets only those whose real program is installed.
    std::string folder() const;
};

/// Everything that points a shell's programs at a daemon and makes them trust it, except Java's trust store.
struct Setup {
    std::vector<Variable> variables;
    std::vector<ConfigFile> files;
    std::vector<Wrapper> wrappers;
    std::string server; ///< http://HOST:PORT
    std::optional<Login> login;
    std::string authority; ///< The CA's certificate, in DER.
    util::Strings direct;  ///< Intranet hosts that clients reach without the daemon.
    /// How the daemon's repositories are spelt, as address::scp_prefix_of gives it.
    util::Strings scp_prefixes;
    bool is_caching = false;
    /// The daemon answers only from what it holds.
    bool is_offline = false;

    /// `server` with any login, for a proxy setting.
    std::string proxy() const;
    /// `server` with any login, for asking it for a page.
    std::string server_with_login() const;

    /// Loopback, the daemon, and the direct hosts.
    util::Strings unproxied_hosts() const;

    /// A name for the folder that differs between daemons, so that shells on different ones do not collide.
    /// It tells nothing of a password.
    std::string folder_name() const;
};

/// What a setup must know of its daemon.
struct SetupOptions {
    util::Strings direct{};
    util::Strings scp_prefixes{};
    bool is_caching = false;
    bool is_recording = false;
    /// No daemon fetches over ftp. So a recording, or a cache with no ftp files, lets clients go direct.
    bool proxies_ftp = true;
    /// Hugging Face's clients need Xet for a file over 50 GB. It is otherwise turned off, since a client that
    /// has seen the real hub may remember its offer of Xet.
    bool needs_xet = false;
};

/// The user info of `server` is the login. Throws a usage error if a direct host is not a host name or an IP
/// address.
Setup make_setup(const util::Url& server, const std::string& authority, const SetupOptions& options = {});

/// Adapts the setup to Windows. TLS there requires revocation lists, so git uses /fetch/ over plain HTTP.
Setup for_windows(Setup setup);

/// Returns the normalised host, or throws. The check is strict because hosts are pasted into scripts and
/// configuration files of many syntaxes.
std::string require_direct_host(const std::string& text);

} // namespace mirror::env
