#pragma once

#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

namespace mirror::env {

/// In a variable's value or a file's text, this stands for the folder that holds the files.
constexpr std::string_view k_folder = "@FOLDER@";
constexpr std::string_view k_truststore_name = "ca.jks";
constexpr std::string_view k_roots_name = "roots.pem";
constexpr std::string_view k_condarc_name = "mirror-conda.yml";

struct Variable {
    std::string name;
    /// Empty to unset the variable.
    std::string value;
    /// If not empty, an existing value stays, and this separates it from the new one.
    std::string separator{};
};

/// A file that takes the place of one of the system's, so it starts with a copy of that one.
struct ConfigFile {
    std::string name;
    std::string text;
    /// The first of these that can be read is copied in. "$NAME" is the file that a variable names.
    util::Strings bases{};
};

/// A script that goes first on PATH, and runs the real program of its name.
struct Wrapper {
    std::string name;
    std::string text;

    /// Each has a folder to itself, so that a shell takes only those whose real program it has.
    std::string folder() const;
};

/// All that points a shell's programs at a daemon and makes them trust it, but for Java's trust store.
struct Setup {
    std::vector<Variable> variables;
    std::vector<ConfigFile> files;
    std::vector<Wrapper> wrappers;
    std::string server;    ///< http://HOST:PORT
    std::string authority; ///< The CA's certificate, in DER.
    util::Strings direct;  ///< An intranet's own hosts, which clients reach by themselves.
    bool is_caching = false;

    /// Loopback, the daemon, and the direct hosts.
    util::Strings unproxied_hosts() const;

    /// A name for the folder that differs between daemons, so that shells on different ones do not collide.
    std::string folder_name() const;
};

/// Throws a usage error if one of `direct` is not a host name or an IP address.
Setup make_setup(const util::Url& server, const std::string& authority, const util::Strings& direct = {});

/// The setup for a Windows client, whose TLS wants revocation lists, so that git goes through /fetch/.
Setup for_windows(Setup setup);

/// Hosts go into scripts and configuration files of every syntax, so nothing else may pass for one.
std::string require_direct_host(const std::string& text);

} // namespace mirror::env
